"""The one spelling under which a word is trained, queried and tagged."""

import re
import unicodedata

# Stored in each model. Changing `normalize` changes which row a word reaches, so it needs a new name.
NORMALIZATION = "nfkc-lower-1"

_PLAIN = {
    **dict.fromkeys("‘’‚‛ʼ′`", "'"),
    **dict.fromkeys(["“", "”", "„", "‟", "«", "»", "``", "''"], '"'),
    **dict.fromkeys("‐‑−", "-"),
    **dict.fromkeys("\u00ad\ufeff\u200e\u200f\u2060", ""),
    "\u200b": " ",
    "i\u0307": "i",  # what lower-casing leaves of Turkish İ
    "-lrb-": "(",
    "-rrb-": ")",
    "-lsb-": "[",
    "-rsb-": "]",
    "-lcb-": "{",
    "-rcb-": "}",
}
_VARIANT = re.compile("|".join(map(re.escape, sorted(_PLAIN, key=len, reverse=True))))


def normalize(text: str) -> str:
    """NFKC and lower case, with plain quotes, hyphens and brackets, and without invisible characters."""
    return _VARIANT.sub(lambda match: _PLAIN[match[0]], unicodedata.normalize("NFKC", text).lower())
