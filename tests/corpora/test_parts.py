from dataclasses import replace

import pytest

from wordemb.corpora.parts import take_part
from wordemb.corpora.sources import find_sources


def sources_of(write, lengths):
    texts = ("".join(f"file {file:2} line {line:4}\n" for line in range(length)) for file, length in enumerate(lengths))
    return find_sources([write(text, f"{file}.txt") for file, text in enumerate(texts)])


def read(sources):
    return [document for source in sources for document in source.read(0)]


@pytest.mark.parametrize("parts", [1, 2, 3, 8])
@pytest.mark.parametrize("lengths", [[800], [500, 300], [0, 20, 700, 0, 80], [20] * 41])
def test_each_document_goes_to_one_part_and_the_parts_are_even(write, lengths, parts):
    sources = sources_of(write, lengths)
    divided = [read(take_part(sources, part, parts)) for part in range(parts)]
    assert sorted(document for part in divided for document in part) == read(sources)
    assert [len(part) for part in divided] == pytest.approx([sum(lengths) / parts] * parts, rel=0.06)


def test_shards_of_about_one_size_are_not_opened_twice(write):
    sources = sources_of(write, [100, 101, 99, 101])
    for known in (sources, [replace(source, text_bytes=None) for source in sources]):
        assert [take_part(known, part, 2) for part in range(2)] == [known[:2], known[2:]]


def test_a_share_of_a_file_resumes(write):
    (share,) = take_part(sources_of(write, [100]), 1, 3)
    assert list(share.read(10)) == list(share.read(0))[10:]
