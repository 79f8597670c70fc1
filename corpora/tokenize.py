"""Split normalised text into treebank-like words, so that tokens of labelled sets find their rows."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from tokenizers import CompiledTokenizer, Regex, Tokenizer, models, pre_tokenizers

# Scripts written without spaces become one token per character, with its marks.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\w\x{{200c}}\x{{200d}}&&[^{_UNSPACED}]]"
_WORD = "|".join(
    [
        r"(?:[\p{Latin}\p{Cyrillic}\p{Greek}]\.){2,}",  # u.s.
        r"\d+(?:[.,:]\d+)+",  # 3.5  1,000  10:30
        r"n't\b|'(?:s|re|ve|ll|d|m)\b",
        r"(?:[cdjlmnst]|qu|un|all|dall|dell|nell|sull)'(?=[aeiouyhàâéèêîôœ])",  # l'eau  dell'arte
        r"[a-z]{1,9}?(?=n't\b)",
        r"o'[a-z]{2,}|\p{Cyrillic}+'\p{Cyrillic}+",  # o'clock  п'ять
        r"[\p{Katakana}ー]+",
        rf"{_LETTER}+",
        r"\.{2,}|-{2,}",
        r"\n|\S\p{M}*",
    ]
)


@cache
def _splitter() -> CompiledTokenizer:
    # No vocabulary exists yet, so the model has nothing but bytes: it spells each word out and adds a space.
    spelling = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(spelling, [], byte_fallback=True, end_of_word_suffix=" "))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    return tokenizer.compile()


def space_words(lines: str) -> str:
    """`lines` with one space after every word and line end, and no other white space."""
    return np.from_dlpack(_splitter().encode(lines).ids_dlpack).astype(np.uint8).tobytes().decode()


def split_words(texts: Sequence[str]) -> list[list[str]]:
    """The words of each text, which holds no line break."""
    return [line.split() for line in space_words("\n".join(texts)).split("\n")] if texts else []
