"""How accurate the taggers are on test sets."""

from itertools import product
from statistics import mean

import numpy as np

from benchmarks.harness import data, shards, table
from benchmarks.taggers import SETS, WINDOW_SETS, LabelledSet, Trained, job, ours, score_peer, theirs, together
from wordemb import load_tagger
from wordemb.corpora.labelled import read_labelled
from wordemb.tagging.calibration import outcomes
from wordemb.tagging.evaluate import predict
from wordemb.tagging.scoring import score
from wordemb.tagging.settings import PRESETS

SEEDS = range(3)
DOMAINS = ("ai", "literature", "music", "politics", "science")


def _cell(labelled: LabelledSet, runs: list[Trained]) -> str:
    scores = [labelled.scores(run.model)["f1"] for run in runs]
    spread = f" ± {(max(scores) - min(scores)) / 2:.2f}" if len(runs) > 1 else ""
    return f"{mean(scores):.2f}{spread} ({mean(run.cpu_seconds for run in runs):,.0f} s)"


def _seeds(labelled: LabelledSet, preset: str) -> list[Trained]:
    return together(ours(labelled, preset, seed) for seed in SEEDS)


def _without_documents(run: Trained) -> float:
    examples, tagger = read_labelled(data(SETS["ner"].test), "ner").examples, load_tagger(run.model)
    found = [sentence.entities for sentence in tagger.pipe(example.tokens for example in examples)]
    return score("ner", examples, found).scores()["f1"]


def _calibration_error(labelled: LabelledSet, run: Trained) -> float:
    """The mean gap between confidence and the share that is right, over ten equal groups, in points."""
    task, examples = labelled.task, read_labelled(data(labelled.test), labelled.task).examples
    labels = predict(load_tagger(run.model).heads, {task: examples}, confidence=True)[task]
    confidence, right = outcomes(task, examples, labels.by_sentence(), labels.confidences_by_sentence())
    return 100 * mean(abs(np.mean((confidence - right)[part])) for part in np.array_split(np.argsort(confidence), 10))


def accuracy() -> str:
    together(ours(*choice) for choice in product(WINDOW_SETS, reversed(PRESETS), SEEDS))
    rows = [
        [
            labelled.title,
            *(_cell(labelled, _seeds(labelled, preset)) for preset in ("accurate", "fast")),
            f"{_calibration_error(labelled, _seeds(labelled, 'accurate')[0]):.1f}",
        ]
        for labelled in WINDOW_SETS
    ]
    alone = mean(map(_without_documents, _seeds(SETS["ner"], "accurate")))
    note = f"\nOnly accurate NER uses document context. Given each sentence alone, it scores {alone:.2f}.\n"
    return table(["Test set", "accurate", "fast", "Calibration error"], rows) + note


def srl() -> str:
    labelled, rows = SETS["srl"], []
    original = job("max-over-time", *labelled.arguments(), "--srl-design", "max-over-time")
    runs = together([ours(labelled, "accurate"), ours(labelled, "fast"), original])
    for name, run in zip(("accurate", "fast", "max over time"), runs):
        detected = labelled.scores(run.model, "--predicates", "detect")
        figures = [detected["f1"], detected["predicates"]["f1"], detected["rolesets"]["accuracy"]]
        cells = [*map("{:.2f}".format, figures), f"{_calibration_error(labelled, run):.1f}"]
        rows.append([name, _cell(labelled, [run]), *cells])
    return table(["", "Given predicates", "Detected", "Predicate F1", "Rolesets", "Calibration error"], rows)


def few_labels() -> str:
    domains = [
        LabelledSet(name, "ner", *(f"ner-open/crossner/{name}/{part}.txt" for part in ("train", "dev", "test")))
        for name in DOMAINS
    ]
    together(ours(domain, "accurate", seed) for domain in domains for seed in SEEDS)
    peers = together(theirs("crf", domain) for domain in domains)
    scores = {
        "wordemb, accurate": [
            mean(some.scores(run.model)["f1"] for run in _seeds(some, "accurate")) for some in domains
        ],
        "python-crfsuite": [score_peer("crf", run.model, domain) for domain, run in zip(domains, peers)],
    }
    rows = [[name, *map("{:.2f}".format, [*some, mean(some)])] for name, some in scores.items()]
    return table(["CrossNER F1", *DOMAINS, "Mean"], rows)


def unlabelled() -> str:
    corpus = [f"--unlabelled={shard}" for shard in shards(7)]
    labelled = SETS["ner"]
    runs = together([job(f"{labelled.name}-unlabelled", *labelled.arguments(), *corpus)])
    return table(["Test set", "fast, `--unlabelled`"], [[labelled.title, _cell(labelled, runs)]])


def sharing() -> str:
    three = [argument for labelled in WINDOW_SETS for argument in labelled.arguments()]
    ways = {
        "`--share table`": job("share-table", *three),
        "`--share encoder`": job("share-encoder", *three, "--share", "encoder"),
        "`--share encoder`, with `lm=`": job("share-lm", *three, f"lm={shards(1)[0]}", "--share", "encoder"),
    }
    rows = []
    alone = together(ours(labelled, "fast") for labelled in WINDOW_SETS)
    for name, runs in [("Separate models", alone), *zip(ways, ([run] * 3 for run in together(ways.values())))]:
        scores = [f"{labelled.scores(run.model)['f1']:.2f}" for labelled, run in zip(WINDOW_SETS, runs)]
        rows.append([name, *scores, f"{sum(run.cpu_seconds for run in set(runs)):.0f}"])
    return table(["fast", *(labelled.title for labelled in WINDOW_SETS), "Seconds"], rows)


def pretraining() -> str:
    sets = list(reversed(SETS.values()))  # the longest run first
    without = together(job(f"{some.name}-no-table", *some.arguments(), pretrained=False) for some in sets)
    runs = zip(sets, together(ours(some, "fast") for some in sets), without)
    rows = [[some.title, *(f"{some.scores(run.model)['f1']:.2f}" for run in pair)] for some, *pair in runs]
    return table(["fast, one seed", "With the table", "Without"], reversed(rows))
