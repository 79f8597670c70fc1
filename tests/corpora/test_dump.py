import bz2
import os
import re
from itertools import count
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from wordemb.corpora import dump
from wordemb.corpora.documents import read_documents
from wordemb.corpora.files import TextStream
from wordemb.errors import InputError

HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">
<siteinfo><namespaces>
<namespace key="0"/><namespace key="1">Беседа</namespace>
<namespace key="6">Файл</namespace><namespace key="14">Категория</namespace>
</namespaces></siteinfo>
"""


def page(*texts, fields="<ns>0</ns>", title="Title"):
    revisions = "".join(f"<revision><comment>edit</comment><text>{escape(text)}</text></revision>" for text in texts)
    return f"<page><title>{title}</title>{fields}{revisions}</page>\n"


def wiki(*pages):
    return HEAD + "".join(pages) + "</mediawiki>\n"


def read(xml, *, threads=1, skip=0, chunk=1 << 16):
    data = xml.encode()
    text = TextStream((data[at : at + chunk] for at in range(0, len(data), chunk)), "wiki.xml")
    return list(dump.read_dump(text, threads=threads, skip=skip))


@pytest.mark.parametrize("chunk", [1, 1 << 16])
def test_keeps_the_last_revision_of_articles(chunk):
    xml = wiki(
        page("Old.", "New &amp; [[добър|по-добър]].<ref>Note</ref>"),
        page("Talk.", fields="<ns>1</ns>"),
        page("#виж [[Title]]", fields='<ns>0</ns><redirect title="Title"/>'),
        page("{}").replace("<revision>", "<revision><model>json</model>"),
        page("{{stub}}"),
        page("Old.", "").replace("<text></text>", '<text deleted="deleted"/>'),
        page("[[Файл:А|мини|Надпис]]Текст.[[Категория:Б]]"),
    )
    assert read(xml, chunk=chunk) == ["New & по-добър.", "", "", "Текст."]


def test_other_slots_uploads_and_log_items_are_not_the_article():
    slot = "<content><role>mediainfo</role><model>json</model><text>{}</text></content>"
    article = page("Text.").replace("</revision>", f"{slot}</revision><upload><comment>New</comment></upload>")
    assert read(wiki(article, "<logitem><text>Log.</text></logitem>")) == ["Text."]


def test_matches_local_names():
    xml = re.sub(r"<(/?)(?=\w)", r"<\1mw:", wiki(page("Text.[[Категория:Б]]"))).replace("xmlns=", "xmlns:mw=")
    assert read(xml) == ["Text."]


def test_old_dumps_are_told_by_title_and_text():
    pages = [("A.", "A: B"), ("Talk.", "Беседа:A"), ("#Redirect [[A]]", "C")]
    assert read(wiki(*(page(text, fields="", title=title) for text, title in pages))) == ["A."]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("skip", [0, 7, 50])
def test_order_and_skip_do_not_depend_on_threads(monkeypatch, threads, skip):
    monkeypatch.setattr(dump, "_BATCH_CHARACTERS", 300)
    texts = [f"Article {number}." if number % 3 else "" for number in range(40)]
    xml = wiki(*(page(text + "{{stub}}") + page("Talk.", fields="<ns>1</ns>") for text in texts))
    assert read(xml, threads=threads, skip=skip) == texts[skip:]


def test_skipped_articles_are_not_stripped(monkeypatch):
    seen = []
    monkeypatch.setattr(dump, "strip_markup", lambda articles, _: seen.extend(articles) or articles)
    read(wiki(page("a"), page("b"), page("c")), skip=2)
    assert seen == ["c"]


def test_streams_an_endless_dump(monkeypatch):
    monkeypatch.setattr(dump, "_BATCH_CHARACTERS", 300)
    chunks = ((page(f"Article {number}.") if number else HEAD).encode() for number in count())
    articles = dump.read_dump(TextStream(chunks, "wiki.xml"), threads=2, skip=0)
    assert next(articles) == "Article 1."
    articles.close()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_reads_a_file_of_many_bz2_streams(tmp_path, encoding):
    data = (f'<?xml version="1.0" encoding="{encoding}"?>\n' + wiki(page("Едно."), page("Two."))).encode(encoding)
    path = tmp_path / "wiki.xml.bz2"
    path.write_bytes(b"".join(bz2.compress(data[at : at + 200]) for at in range(0, len(data), 200)))
    assert list(read_documents(path, "utf-8", 2, 0)) == ["Едно.", "Two."]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (HEAD + page("Whole."), "wiki.xml:7: truncated.*<mediawiki> is not closed"),
        (HEAD + page("Cut\nshort.")[:-28], "wiki.xml:7: truncated.*<text> is not closed"),
        (wiki(page("a"), "<page></title>"), "wiki.xml:7: malformed XML: mismatched tag"),
        (wiki("<page>&nbsp;</page>"), "wiki.xml:6: malformed XML: undefined entity"),
        (wiki() + wiki(), "wiki.xml:7: malformed XML: junk after"),
        ('<!DOCTYPE mediawiki [<!ENTITY a "b">]>\n' + wiki(), "wiki.xml:1: .*DTD"),
        (wiki("<a>" * dump.MAX_ELEMENT_DEPTH), "wiki.xml:6: .*nested deeper"),
    ],
    ids=["between pages", "in a page", "tag", "entity", "two roots", "DTD", "depth"],
)
def test_bad_xml_is_named_in_one_line(xml, message):
    with pytest.raises(InputError, match=message) as caught:
        read(xml, threads=2)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("element", [page("a" * 5000), f"<page a='{'a' * 5000}'/>"], ids=["text", "attribute"])
def test_refuses_an_overlong_element(monkeypatch, element):
    monkeypatch.setattr(dump, "MAX_ELEMENT_LENGTH", 1000)
    with pytest.raises(InputError, match=r"wiki\.xml:6: .*longer than the limit"):
        read(wiki(element), chunk=100)


@pytest.mark.parametrize(
    ("name", "articles", "opening"),
    [
        ("enwiki-pages-articles-shortened", 106, "Anarchism is a political philosophy that advocates"),
        ("bgwiki-pages-articles-shortened", 1, "Григорианският календар (понякога"),
        ("enwiki-table-markup", 5, "The constructive vote of no confidence"),
    ],
)
def test_real_dumps_leave_no_markup(name, articles, opening):
    if "WORDEMB_DATA" not in os.environ:
        pytest.skip("set WORDEMB_DATA to the folder of real data")
    path = Path(os.environ["WORDEMB_DATA"], "wikipedia-raw", f"{name}.xml.bz2")
    documents = list(read_documents(path, "utf-8", 2, 0))
    assert len(documents) == articles
    assert documents[0].startswith(opening)
    assert not re.findall(r"\{\{|}}|\[\[|]]|''|==|</|<ref|&\w+;|thumb\||https?://|\( ?[,;]", "\n".join(documents))
