import bz2
import gzip
import lzma
import random

import pytest

from wordemb.corpora.download import MAX_RETRY_AFTER_SECONDS, RETRY_SECONDS, open_url
from wordemb.corpora.files import open_text
from wordemb.errors import InputError

DATA = random.Random(0).randbytes(300_000)


@pytest.fixture
def url(server, waits):
    server.files["/data"] = DATA
    return f"{server.url}/data"


def fetch(url):
    with open_url(url) as stream:
        return stream.read()


def test_the_stream_can_be_peeked_at(url):
    with open_url(url) as stream:
        assert stream.peek(6)[:6] == DATA[:6]
        assert stream.read1(10) + stream.read() == DATA


@pytest.mark.parametrize("framing", ["length", "chunked"])
def test_a_dropped_download_continues_where_it_stopped(server, url, framing):
    server.framing = framing
    server.fail("cut", "hang up", 503, "cut")
    assert fetch(url) == DATA
    assert [request.start for request in server.seen] == [0, 150_000, 150_000, 150_000, 225_000]


def test_a_chunked_body_that_lacks_only_its_end_mark_is_complete(server, url):
    server.framing = "chunked"
    server.fail("no end mark")
    assert fetch(url) == DATA
    assert server.seen[-1].start == len(DATA)


def test_a_server_that_ignores_range_is_read_again(server, url):
    server.ranges = False
    server.fail("cut", "cut")
    assert fetch(url) == DATA


def test_range_survives_a_redirect(server, url):
    server.redirects["/latest"] = url
    server.fail("cut", path="/data")
    assert fetch(f"{server.url}/latest") == DATA
    assert server.seen[-1] == ("GET", "/data", 150_000)


@pytest.mark.parametrize(
    ("etags", "ranges", "changed"),
    [(True, True, DATA[::-1]), (False, True, DATA + b"!"), (False, True, b"short"), (False, False, DATA[::-1])],
    ids=["etag", "longer", "shorter", "content"],
)
def test_a_file_that_changes_is_refused(server, url, etags, ranges, changed):
    server.etags, server.ranges = etags, ranges
    server.fault = lambda request: server.files.update({"/data": changed}) if request.start else "cut"
    with pytest.raises(InputError, match="changed on the server"):
        fetch(url)


def test_pauses_grow_and_start_again_after_progress(server, url, waits, caplog):
    server.fail(500, 502, 429, "cut", 504)
    assert fetch(url) == DATA
    assert waits == [1, 2, 4, 1, 2]
    assert f"{url}: HTTP 429; retry 3 of 10 in 4 s" in caplog.messages


@pytest.mark.parametrize(("header", "seconds"), [("42", 42), ("999999", MAX_RETRY_AFTER_SECONDS), ("soon", 1)])
def test_retry_after_is_honoured_within_a_limit(server, url, waits, header, seconds):
    server.retry_after = header
    server.fail(429)
    assert fetch(url) == DATA
    assert waits == [seconds]


def test_only_failures_in_a_row_count(server, url):
    server.fail(*["cut", 503, 503] * 8)
    assert fetch(url) == DATA


@pytest.mark.parametrize("fault", ["cut", "hang up", 503])
def test_lasting_failure_is_an_error_and_never_a_short_file(server, url, waits, fault):
    server.ranges = False
    server.fault = lambda request: fault
    with pytest.raises(InputError, match="gave up after 11 failures in a row"):
        fetch(url)
    assert waits == list(RETRY_SECONDS)


def test_a_body_of_unknown_length_gets_a_warning(server, url, caplog):
    server.framing = "none"
    assert fetch(url) == DATA
    assert "cannot be detected" in caplog.text


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_not_retried(server, url, waits, status):
    server.fail(status)
    with pytest.raises(InputError, match=f"^{url}: HTTP {status} .*check the URL$"):
        fetch(url)
    assert not waits


def test_a_host_that_never_answered_is_not_waited_for(server, closed_port_url, waits):
    with pytest.raises(InputError, match="cannot connect"):
        fetch(closed_port_url)
    assert not waits


@pytest.mark.parametrize("bad", ["http://", "http://127.0.0.1:port/", "http://[/"])
def test_a_malformed_url_is_an_input_error(server, waits, bad):
    with pytest.raises(InputError, match="URL"):
        fetch(bad)
    assert not waits


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compressed_text_is_read_across_drops(server, waits, compress):
    lines = [f"line {number}" for number in range(2000)]
    server.files["/my café"] = compress("\n".join(lines).encode())
    server.fail("cut", "cut")
    with open_text(f"{server.url}/my café") as text:
        assert [line for _, line in text.lines()] == lines
