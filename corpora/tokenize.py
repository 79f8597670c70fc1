"""Split normalised text into treebank-like words, so that tokens of labelled sets find their rows."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from tokenizers import CompiledTokenizer, Regex, Tokenizer, models, pre_tokenizers

# Scripts written without spaces become one token per character, with its marks.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[\w\x{{200c}}\x{{200d}}&&[^{_UNSPACED}]]"
_CLITICS = "s|re|ve|ll|d|m"
_WORD = "|".join(
    [
        r"(?:[\p{Latin}\p{Cyrillic}\p{Greek}]\.){2,}",  # u.s.
        r"\d+(?:[.,:]\d+)+",  # 3.5  1,000  10:30
        rf"n't|'(?:{_CLITICS})",
        r"(?:[cdjlmnst]|qu|un|all|dall|dell|nell|sull)'",  # l'eau  dell'arte
        r"o'[a-z]{2,}|\p{Cyrillic}+'\p{Cyrillic}+",  # o'clock  п'ять
        r"[\p{Katakana}ー]+",
        rf"{_LETTER}+",
        r"\.{2,}|-{2,}",
        r"\n|[^\s\x1c-\x1f]\p{M}*",
    ]
)

# Looking around would put that pattern on an engine three times slower, so these two cuts are made beforehand:
# before the n of "don't", and after a quotation mark that only seems to start a clitic, as in 'sample'.
_NEGATION = re.compile(r"n't\b")
_FALSE_CLITIC = re.compile(rf"'(?<!\bo')(?=t|{_CLITICS})(?!(?:t|{_CLITICS})\b)")
# The tokeniser holds dozens of bytes for each one it reads, and aborts the process if it cannot have them.
_CHARACTERS_AT_ONCE = 1 << 18


@cache
def _splitter() -> CompiledTokenizer:
    # No vocabulary exists yet, so the model has nothing but bytes: it spells each word out and adds a space.
    spelling = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(spelling, [], byte_fallback=True, end_of_word_suffix=" "))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    return tokenizer.compile()


def space_words(lines: str) -> str:
    """`lines` with one space after every word and line end, and no other white space."""
    text, start, spaced = _NEGATION.sub(" n't", _FALSE_CLITIC.sub("' ", lines)), 0, []
    while start < len(text):
        end = start + _CHARACTERS_AT_ONCE
        if end < len(text):
            end = max(text.rfind(" ", start, end), text.rfind("\n", start, end)) + 1 or end
        spaced.append(np.from_dlpack(_splitter().encode(text[start:end]).ids_dlpack).astype(np.uint8).tobytes())
        start = end
    return b"".join(spaced).decode()


def split_words(texts: Sequence[str]) -> list[list[str]]:
    """The words of each text, which holds no line break."""
    return [line.split() for line in space_words("\n".join(texts)).split("\n")] if texts else []
