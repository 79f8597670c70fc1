"""Rebuild wordemb/english from the data in WORDEMB_DATA. Finished stages are kept in build/english and not repeated."""

import os
import sys
from pathlib import Path

from builtin import entities, passages
from builtin.fitting import fit_once
from builtin.shrink import prune, prune_features, shrink_files
from builtin.syntax import plan_syntax
from builtin.teacher import label_passages
from wordemb import load_vectors, train_embeddings
from wordemb.model_folder import open_workshop
from wordemb.tagging.store import write_heads

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "english"
OPENINGS, SENTENCES_WITH_NAMES = 16_000, 23_921


def build(data: Path) -> None:
    shards = sorted(data.glob("wikipedia/*.parquet"))
    WORK.mkdir(parents=True, exist_ok=True)
    if not (WORK / "table").exists():
        prune(train_embeddings(shards, dim=100)).save(WORK / "table")
    vectors = load_vectors(WORK / "table")
    syntax = fit_once(lambda: plan_syntax(data, vectors, WORK), WORK / "syntax")

    openings = label_passages(passages.openings(shards), OPENINGS, WORK / "openings.jsonl")
    names = label_passages(passages.common_names(shards), SENTENCES_WITH_NAMES, WORK / "names.jsonl")
    model_labelled = entities.join(openings, names)
    first = fit_once(lambda: entities.plan_first_stage(data, vectors, model_labelled), WORK / "entities-first")
    second = fit_once(lambda: entities.plan_second_stage(data, first, openings, names), WORK / "entities")
    head = prune_features(second.heads["ner"])
    entities.calibrate_entities(data, head)
    head.record["model_labelled_sentences"] = len(model_labelled)

    def write(folder: Path) -> None:
        write_heads(syntax.heads | {"ner": head}, folder)
        shrink_files(folder)

    with open_workshop(ROOT / "wordemb" / "english", overwrite=True) as workshop:
        workshop.publish(write)


if "WORDEMB_DATA" not in os.environ:
    sys.exit("set WORDEMB_DATA to the folder of data that docs/benchmarks.md describes")
build(Path(os.environ["WORDEMB_DATA"]))
