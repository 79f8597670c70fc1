"""Feed the parsers mutated files. Not run in CI: `python tests/corpora/fuzz.py TARGET --seconds 600`.

A target may refuse a file with a one-line `InputError`. Any other exception, a broken invariant or a slow case is a
finding, which is shrunk and printed once. A file that gets a new outcome joins the samples.
"""

import argparse
import gzip
import io
import json
import logging
import random
import re
import signal
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordemb import InputError
from wordemb.corpora.batch import Frames, Spans, Tags
from wordemb.corpora.documents import read_documents
from wordemb.corpora.labelled import read_labelled
from wordemb.corpora.running_text import split_sentences
from wordemb.corpora.segments import tokenize_batch
from wordemb.corpora.sniff import is_labelled_data
from wordemb.corpora.spans import Frame, Span
from wordemb.corpora.survey import survey
from wordemb.corpora.wikitext import strip_markup
from wordemb.corpora.word_pairs import read_word_test
from wordemb.tagging.gazetteer import Gazetteer
from wordemb.tagging.scoring import score_file
from wordemb.tagging.tag_files import tag_files
from wordemb.vectors.formats import read_vector_file

SLOW_SECONDS = 2
PIECES = [*'\n\r\t ,;"#-_.*()0\0\x0b\x1c\x85\u00a0\u2028\ufeff\u0301²٣é中😀', "\r\n", "\n\n", "9" * 5000, "-1", "1e999"]


class Constant:
    """A tagger that marks the first token of each sentence."""

    tasks, reads_documents = ("pos", "ner", "srl"), True

    def __init__(self):
        self.heads, self.record = {"pos": self}, {"conllu_column": "upos"}

    def annotate(self, tokens, predicates=None, confidence=False):
        starts = tokens.edges[:-1]
        frames = [[Frame(at, [Span(at, at + 1, "V")]) for at in some] for some in predicates or [[0]] * len(starts)]
        return {
            "pos": Tags(["X"], np.zeros_like(tokens.ids), tokens.edges),
            "ner": Spans(["PER"], np.zeros_like(starts), starts, starts + 1, tokens.edges),
            "srl": Frames(frames),
        }


def outcome(call, *arguments, **options):
    """The result, or the refusal without its particulars."""
    try:
        return call(*arguments, **options)
    except InputError as error:
        assert "\n" not in str(error) and len(str(error)) < 1000, "the message is not one short line"
        return " ".join(re.findall("[a-z]+", str(error).partition(": ")[2])[:3])


def columns(path, pick):
    def tag():
        format, output = pick(["conll", "conll", "conll", "jsonl", "senna", "props", "html"]), path.with_name("output")
        tag_files(Constant(), [path], output, format=format, word_column=pick([None, None, 1, 2]), threads=1)
        after = output.read_bytes().splitlines(keepends=True)
        # In CoNLL-U a row of empty cells comes back empty, and then a lone CR above it joins its LF.
        is_comparable = not re.search(rb'\A(\xff\xfe|\xfe\xff)|\r[\t,;"]+\n', path.read_bytes())
        if format == "jsonl":
            assert all(len(row["tokens"]) == len(row["pos"]) for row in map(json.loads, after))
        elif format == "conll" and is_comparable:
            before = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
            assert len(before) == len(after), "a line is lost or added"
            is_conllu = any(line.count(mark) >= 9 for line in before for mark in b"\t,;")
            for old, new in zip(before, after):
                assert is_conllu or b"#" in old or new.startswith(old.rstrip(b" \t,;\r\n")), "a line is changed"
                assert new.endswith(old[len(old.rstrip(b"\r\n")) :]), "a line's ending is changed"

    def read():
        task = pick(["pos", "xpos", "chunk", "ner", "srl"])
        for tokens, labels, _ in read_labelled(path, task, column=pick([None, None, None, 2, 3])).examples:
            if task in ("pos", "xpos"):
                assert len(tokens) == len(labels)
            else:
                spans = [span for frame in labels for span in frame.spans] if task == "srl" else labels
                assert all(0 <= start < end <= len(tokens) for start, end, _ in spans)
        return task

    def describe():
        found = survey(path, lambda task, labels: None)
        json.dumps(found, ensure_ascii=False).encode()
        return str((found["format"], found.get("separator"), found["words"], *found["tasks"]))

    return outcome(pick([tag, tag, read, read, describe, lambda: score_file(path).report()[:9]]))


def wiki(path, pick):
    def read():
        data = path.read_bytes()
        if b"mediawiki" in data:
            return str(len(list(read_documents(path, "utf-8", 1, 0))))
        lines = data.decode(errors="ignore").split("\n\n")
        for text, prose in zip(lines, strip_markup(lines, ["Файл"]), strict=True):
            assert not set(prose) & set("\x01\x02\x03\x04") and len(prose) <= 2 * len(text)

    return outcome(read)


def vectors(path, pick):
    def read():
        table, copy = read_vector_file(path, "utf-8"), path.with_name("copy")
        assert np.isfinite(table.vectors).all()
        # With no header, a first row of two whole numbers would pass for one.
        table.export(copy, pick(["word2vec", "word2vec-binary", "glove" if table.vector_size > 1 else "word2vec"]))
        again = outcome(read_vector_file, copy, "utf-8")
        assert not isinstance(again, str) and np.array_equal(again.vectors, table.vectors), "an export is misread"
        return str(table.vector_size)

    def pairs():
        test = read_word_test(path)
        assert all(test), "an empty test"
        return type(test).__name__

    others = [lambda: str(is_labelled_data(str(path), "utf-8")), lambda: str(Gazetteer.read([path], "utf-8").width)]
    return outcome(pick([read, read, read, pairs, pairs, *others]))


def text(path, pick):
    def split():
        whole, size = path.read_bytes().decode(errors="ignore"), pick([7, 50, 4099])
        found = [sentence for some in split_sentences([whole]) for sentence in some]
        assert all(whole[start:end] == token for one in found for token, (start, end) in zip(*one))
        assert "".join(token for one in found for token in one.tokens) == "".join(whole.split())
        size = max(size, len(whole) // 10)
        pieces = (whole[at : at + size] for at in range(0, len(whole), size))
        assert found == [sentence for some in split_sentences(pieces) for sentence in some], "pieces matter"

    def read():
        named = path.rename(path.with_suffix(pick([".txt", ".csv", ".tsv"])))
        documents = list(read_documents(named, "utf-8", 1, 0))
        for kind in {type(document) for document in documents}:
            words = tokenize_batch([document for document in documents if type(document) is kind]).words
            assert all(word and not set(word) & set(" \n") for word in words)
        return str(documents and type(documents[0]))

    return outcome(pick([split, read, read]))


def parquet(**fields):
    file = io.BytesIO()
    pq.write_table(pa.table(fields), file)
    return file.getvalue()


def dump(*texts):
    pages = (f"<page><title>A</title><ns>0</ns><revision><text>{escape(one)}</text></revision></page>" for one in texts)
    names = '<siteinfo><namespaces><namespace key="6">Файл</namespace></namespaces></siteinfo>'
    return f'<?xml version="1.0"?>\n<mediawiki xmlns="export-0.11/">{names}\n{"".join(pages)}</mediawiki>\n'


MARKUP = """'''A''' [[b|c]]s ({{lang|fr|''d''}}; {{e|f={{g}}}})<ref name=h>{{cite|i}}</ref> &amp; &#233; &#x20AC;.\n
== J ==\n* [[Файл:k.jpg|thumb|[http://l.org m]]] <!-- n --> <nowiki>[[o]]</nowiki> __NOTOC__ [[de:P]]\n
{| class=q\n|-\n| r\n|}\n{{convert|5|to|7|e6acre}} {{frac|1|2}} {{birth date|1879|3|14}} {{nowrap|1=s}}\n
{{formatnum:1}} {{ill|de|T}} {{as of|2010}} {{{u|v}}} -{zh-hans:w;zh-hant:x}- <math>y</math><br/> l'''z''"""
PROSE = (
    "Mr. O'Neil can't (see www.a.org/b, a@b.org). \"Why?\" :) U.S. 3.5km...\r\n\r\n中文。テスト ดี l'été 👩🏽\u200d💻"
)
CONLLU = "{}\t{}\t_\tNOUN\tNN\t_\t0\troot\t_\t{}\n".format
FLOATS = np.float32([0.5, -1.25, 3]).tobytes()
TARGETS = {
    columns: [
        "-DOCSTART- -X- O O\n\nAnn NNP B-NP B-PER\nLee NNP I-NP I-PER\nwon VBD B-VP O\n\n# # O O\n1 CD B-NP O\n",
        "# id = 1\n1\tNew York\tS-LOC\t-\n2\tis\tO\t-\n\n#\tsource\n1\tso\tO\t-\n",
        "sentence_id\tword\ttag\n7\tAnn\tB-PER\n7\twon\tO\n8\tso\tO\n",
        'word,pos,tag\r\nAnn,NNP,B-PER\r\n",",",",O\r\n"""",X,O\r\n,,\r\nso,RB,O\r\n',
        '"Ann";"B-PER"\n"won";"O"\n;\n";";"O"\n',
        "Ann\nwon\n\nso\n",
        'Title\t\t\nSentence #\tWord\tTag\n1\tAnn\tB-PER\n\t"a""b"\t\n2\t","\t\n',
        '"# text = a, b"' + "," * 9 + "\n" + (CONLLU(1, '","', "_") + CONLLU(2, "b", "_")).replace("\t", ","),
        "He PRP - - (A0*) (A0*)\nleft VBD leave leave.11 (V*) *\nto TO - - (A1* *\n"
        "eat VB eat eat.01 *) (V*)\n\n! . - -\n",
        "#begin document (a)\na 0 0 He PRP (S* - - (PER) (A0*) (7)\n"
        "a 0 1 ran VBD *) run 01 * (V*) -\n\n#end document\n",
        "Yes\tUH\t-\n\nHe\tPRP\t-\tS-A0\nleft\tVBD\tleft\tS-V\n",
        "# newdoc\n"
        + CONLLU("1-2", "ab", "_")
        + CONLLU(1, "a", "NER=B-X|SRL=2:B-A0")
        + CONLLU(2, "b", "SRL=2:B-V:b.01"),
        '{"tokens": ["a", "b"], "ner": ["B-X", "O"], "pos": ["A", "B"], "upos": ["A", "B"], "head": ["0", null]}\n',
        '{"words": ["a", "b"], "doc_id": 1, "spans": [[0, 1, "X"]], "srl": [{"predicate": 1, "tags": ["O", "B-V"]}]}\n',
        parquet(tokens=[["a", "b"]], ner_tags=[["B-X", "O"]]),
    ],
    wiki: [MARKUP, MARKUP * 3, dump(MARKUP), dump("#REDIRECT [[A]]", "B.")],
    vectors: [
        "3 3\nA 1 2 3 \nroute 66 0.5 -1e-3 4\n\u00a0 5.0 6.0 7.0\n",
        "the\t0.1\t0.2\n,\t0.3\t0.4\n3.5\t0.5\t0.6\n",
        'word,d1,d2\na,0.1,0.2\n",",0.3,0.4\n',
        b"2 3\na " + FLOATS + b"\n\xc3\xa9 " + FLOATS + b"\n",
        gzip.compress(b"2 3\na " + FLOATS + b"b " + FLOATS, mtime=0),
        "# A title\nWord 1\tWord 2\tScore\ncat\tdog\t7.5\nsun\tmoon\t3\nnew york\tcity\t1e0\n",
        '1;"a";"b";7,5\n2;c;d;1,0\n',
        ": capitals\nAthens Greece Oslo Norway\n: family\nboy girl he she\n",
        "LOC New York\nPER Ann\n",
        'name,type,note\n"Acme, Inc.",ORG,\nAnn,PER,x\n',
        "New York\tLOC\nAnn\tPER\nOslo\tLOC\n",
    ],
    text: [
        PROSE,
        PROSE * 3,
        json.dumps({"id": 1, "text": PROSE}) + '\n{"text": null}\n{"tokens": ["a b", "\\ud83d"]}\n',
        'id,Text\n1,"One, ""two""\nthree."\n2,Four.\n',
        "text\tlabel\nOne, two.\t1\n",
        '<doc id="1" title="T">\nT\n\nOne.\n</doc>\n',
        "Ann B-PER\nwon O\n\nso O\n. O\n",
        parquet(text=[PROSE, None]),
        gzip.compress(PROSE.encode(), mtime=0),
    ],
}


def mutate(data, samples, generator):
    for _ in range(generator.choice([1, 1, 2, 3, 8])):
        parts = re.findall(rb"[\w\x80-\xff]+|.", data, re.DOTALL) if generator.random() < 0.7 else data.splitlines(True)
        start = generator.randint(0, len(parts))
        end = start + generator.choice([0, 1, 1, 2, 5])
        middle, other = b"".join(parts[start:end]), generator.choice(samples)
        at = generator.randint(0, len(other))
        changes = [b"", generator.choice(PIECES).encode(), other[at : at + generator.randint(1, 30)], middle * 2]
        flipped = bytearray(middle or b" ")
        flipped[generator.randrange(len(flipped))] = generator.randrange(256)
        [change] = generator.choices([*changes, bytes(flipped), middle[:10] * 5000], [30, 40, 30, 15, 8, 0.2])
        data = b"".join([*parts[:start], change, *parts[end:]])
    return data


def attempt(target, data, seed, path):
    """The outcome, and where it failed if it did."""
    path.write_bytes(data)
    signal.setitimer(signal.ITIMER_PROF, SLOW_SECONDS)
    try:
        return target(path, random.Random(seed).choice), None
    except Exception as error:
        frame = [one for one in traceback.extract_tb(error.__traceback__) if "site-packages" not in one.filename]
        last = frame[-2 if isinstance(error, Slow) else -1]
        return repr(error)[:200], f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Slow(Exception):
    @classmethod
    def interrupt(cls, *_):
        raise cls


def shrink(data, still_fails):
    deadline, size = time.process_time() + 5, len(data) // 2
    while size and time.process_time() < deadline:
        shorter = (data[:at] + data[at + size :] for at in range(0, len(data), size) if time.process_time() < deadline)
        found = next(filter(still_fails, shorter), None)
        data, size = (data, size // 2) if found is None else (found, min(size, len(found)))
    return data


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=[target.__name__ for target in TARGETS])
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    target, generator = globals()[options.target], random.Random(options.seed)
    samples = [sample if isinstance(sample, bytes) else sample.encode() for sample in TARGETS[target]]
    originals, outcomes, findings, cases = list(samples), set(), set(), 0
    logging.disable()
    warnings.filterwarnings("error", module="wordemb")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        signal.signal(signal.SIGPROF, signal.SIG_IGN)  # while the kernels compile
        for seed, data in enumerate(samples * 10):
            attempt(target, data, seed, path)
        signal.signal(signal.SIGPROF, Slow.interrupt)
        signal.signal(signal.SIGTERM, lambda *_: setattr(options, "seconds", 0))
        start = time.process_time()
        while time.process_time() - start < options.seconds:
            cases, seed = cases + 1, generator.getrandbits(32)
            data = mutate(generator.choice(generator.choice([originals, samples])), originals, generator)
            result, place = attempt(target, data, seed, path)
            if place and place not in findings:
                findings.add(place)
                data = shrink(data, lambda data, seed=seed, place=place: attempt(target, data, seed, path)[1] == place)
                print(f"{place}: {result}\n  seed {seed}, {len(data)} bytes: {data[:400]!r}", flush=True)
            elif result not in outcomes and len(data) < 2000:
                outcomes.add(result)
                samples.append(data)
    print(
        f"{options.target}: {cases:,} cases in {time.process_time() - start:.0f} CPU seconds, {len(findings)} findings"
    )
    return bool(findings)


if __name__ == "__main__":
    raise SystemExit(main())
