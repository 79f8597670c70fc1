"""The manual's Python examples run."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("page", ["README.md", "docs/embeddings.md", "docs/tagging.md"])
def test_python_examples(page, tmp_path, monkeypatch, write, topic_lines, vectors, labelled_files):
    write("\n".join([*topic_lines[:200], *["king man woman france water"] * 20]), "corpus.txt")
    shutil.copy(labelled_files["ner"], tmp_path / "train.txt")
    if page == "docs/tagging.md":
        vectors.save(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
