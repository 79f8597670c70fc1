"""Entities in passages of Wikipedia, model-labelled by a BERT tagger."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from wordemb.corpora.examples import Example
from wordemb.corpora.spans import tags_to_spans
from wordemb.devices import has_bfloat16

TEACHER, _TOKENIZER = "dslim/bert-base-NER", "google-bert/bert-base-cased"
_PASSAGES_AT_ONCE = 32


class Teacher:
    """The forward pass is spelled out because transformers needs an older tokenizers than wordemb does."""

    def __init__(self) -> None:
        folder = Path(snapshot_download(TEACHER, allow_patterns=["config.json", "model.safetensors"]))
        self._config = json.loads((folder / "config.json").read_text())
        stored = load_file(folder / "model.safetensors")
        precision = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
        self._weights = {name.removeprefix("bert."): tensor.to(precision, copy=True) for name, tensor in stored.items()}
        self._tokenizer = Tokenizer.from_pretrained(_TOKENIZER).compile()

    def tag(self, texts: Sequence[Sequence[str]]) -> Iterator[str]:
        """An IOB tag per token, text after text: that of its first piece."""
        pieces = [self._pieces(["[CLS]", *tokens, "[SEP]"]) for tokens in texts]
        lengths = [sum(map(len, text)) for text in pieces]
        for text, scores in zip(pieces, self._scores(torch.tensor([*chain(*chain(*pieces))]), lengths).split(lengths)):
            firsts = list(accumulate(map(len, text)))[:-2]
            yield from (self._config["id2label"][str(number)] for number in scores[firsts].argmax(1).tolist())

    def _pieces(self, tokens: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch(tokens, add_special_tokens=False, padding=None)
        return [encoding.ids[:4] or [self._tokenizer.token_to_id("[UNK]")] for encoding in encodings]

    def _scores(self, ids: Tensor, lengths: list[int]) -> Tensor:
        words, places, kinds = (
            self._weights[f"embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
        )
        hidden = self._norm("embeddings", words[ids] + torch.cat([places[:length] for length in lengths]) + kinds[0])
        for layer in (f"encoder.layer.{number}" for number in range(self._config["num_hidden_layers"])):
            parts = [self._linear(f"{layer}.attention.self.{part}", hidden) for part in ("query", "key", "value")]
            attended = torch.cat([self._attend(*text) for text in zip(*(part.split(lengths) for part in parts))])
            update = self._linear(f"{layer}.attention.output.dense", attended)
            hidden = self._norm(f"{layer}.attention.output", hidden + update)
            update = self._linear(f"{layer}.output.dense", gelu(self._linear(f"{layer}.intermediate.dense", hidden)))
            hidden = self._norm(f"{layer}.output", hidden + update)
        return self._linear("classifier", hidden)

    def _attend(self, *parts: Tensor) -> Tensor:
        by_head = (part.unflatten(1, (self._config["num_attention_heads"], -1)).transpose(0, 1)[None] for part in parts)
        return scaled_dot_product_attention(*by_head)[0].transpose(0, 1).flatten(1)

    def _linear(self, name: str, values: Tensor) -> Tensor:
        return linear(values, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, name: str, values: Tensor) -> Tensor:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return layer_norm(values, scale.shape, scale, bias, self._config["layer_norm_eps"])


def label_passages(passages: Iterable[list[list[str]]], count: int, file: Path) -> list[Example]:
    """The first `count` passages, each a document. `file` gets a line of `[tokens, tags]` pairs as each is done."""
    with file.open("a+", encoding="utf-8") as store:
        store.seek(0)
        if (done := sum(1 for _ in store)) < count:
            teacher, waiting = Teacher(), islice(passages, done, count)
            while batch := list(islice(waiting, _PASSAGES_AT_ONCE)):
                tags = teacher.tag([[*chain(*sentences)] for sentences in batch])
                labelled = [[(tokens, [*islice(tags, len(tokens))]) for tokens in sentences] for sentences in batch]
                print(*map(json.dumps, labelled), sep="\n", file=store, flush=True)
        store.seek(0)
        lines = enumerate(islice(store, count))
        return [Example(tokens, tags_to_spans(tags), n) for n, line in lines for tokens, tags in json.loads(line)]
