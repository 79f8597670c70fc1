"""Split a string without white space into tokens as treebanks do, keeping every character.

The patterns run on the string's shape, in which a character outside ASCII is replaced by one that stands for its
class. That gives them Unicode's scripts and marks, and they still compile in milliseconds.
"""

import re
import unicodedata

# Abbreviations that lead into the next word, so that no sentence ends with them, and the others.
_LEADING = (
    "Mr|Mrs|Ms|Messrs|Mme|Mlle|Drs?|Prof|St|Mt|Ft|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Maj|Adm|Pres|Hon"
    r"|mrs?|dr|vs?|cf|approx|[Ff]ig|[Vv]ol|pp|[Ee]\.g|[Ii]\.e|P\.S|z\.B|[A-HJ-ZÉ]"
)
_TRAILING = (
    "Sr|Jr|[Ii]nc|INC|Corp|Co|Ltd|Bros|[Dd]ept|Ave|Blvd|Rd|etc|[Ee]xt|Jan|Feb|Apr|Aug|Sept?|Oct|Nov|Dec"
    r"|Tues?|Wed|Thu|Thurs?|Fri|Ph\.D|(?:[A-Za-zÉé]\.){1,8}[A-Za-zÉé]"
)
_EMOTICON = r"[:;=]-?[()DPp/]\)*(?![\w/])|<3\b|\^_*\^"
_PREFIXES = "e|anti|co|counter|de|ex|inter|mid|mis|multi|neo|non|post|pre|pro|re|semi|sub|un|vice"
_UNITS = "[ap]m|k|mm|[ck]m|kg|[kmg]b|lbs?|oz|ft|mins?|hrs?|mph"
_AUXILIARIES = "did|does|is|was|were|are|has|have|had|could|would|should"

# What stands for each class. To `\w`, the first four are letters and the others are not.
_UPPER, _LOWER, _CASELESS, _MARK, _UNSPACED, _KATAKANA, _JOINER, _FLAG_HALF, _SYMBOL = "Ééªº¶§¬¦¤"
_UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_LETTER = rf"[\w{_JOINER}]"
_END = rf"(?!{_LETTER})"
_CLITIC = rf"(?i:n't|'(?:s|re|ve|ll|d|m)){_END}"

# The last letters of words such as "cannot" and "didnt", which are two tokens.
_FUSED_ENDINGS = ("not", "na", "ta", "nt", "hats")
_NOT_FUSED = "".join(f"(?<!(?i:{ending}))" for ending in _FUSED_ENDINGS)

# The first alternative, and the looks ahead that open others, only save time.
_TOKEN = re.compile(
    "|".join(
        [
            rf'[A-Za-zÉé]++(?=[,;)"]|$){_NOT_FUSED}|[()"]|\.$',
            rf"(?:https?://|www\.|mailto:)[^<>\"{_SYMBOL}]*[^<>\".,;:!?)\]'{_SYMBOL}]",
            r"\w[\w.+-]{0,63}+@\w[\w.-]*\w",
            rf"(?=\w{{1,8}}+\.)(?:{_LEADING}|{_TRAILING})\.(?!\.\.|\w\.|\w{_END})",
            r"(?:[A-ZÉ]\.){1,8}[A-ZÉ]\b|(?:[a-zé]\.){1,8}[a-zé]\b",  # U.S  a.m
            r"\w[\w.-]{0,63}\.(?i:com|org|net|edu|gov|uk|doc|xls|pdf|html?|jpg|gif|txt|ppt)\b",  # hosts and files
            r"\d{1,4}/\d\d?/\d{1,4}\b|\d\d?/\d\d?\b|(?:\d{3}-)?\d{3}-\d{4}\b|\d-\d{4}\b",  # dates and telephones
            rf"\d+(?:[.,:]\d+)+|\d+(?=(?i:{_UNITS}){_END})|(?<![\w.])\.\d+\b|(?<!\w)'\d\ds?\b",
            rf"(?<!\w)[#@][A-Za-zÉéª]{_LETTER}*",
            _CLITIC,
            rf"(?=[A-Za-z]{{4}})(?i:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b)|(?:{_AUXILIARIES})(?=nt\b)|that(?=s\b))",
            rf"(?=\w{{1,4}}+')(?i:[cdjlmnst]|qu|un|all|dall|dell|nell|sull)(?!{_CLITIC})'(?=[a-zéÉAEIOUH])",  # l'eau
            rf"[A-Z]{{1,2}}&[A-Z]{{1,2}}\b|(?i:b/c|w/o|n/a)\b|w/{_END}",
            # A word ends before a clitic, and may hold other apostrophes: O'Neil, п'ять.
            rf"(?:(?=\w++-)(?i:(?:{_PREFIXES})-(?=[a-zé])))?\w(?:[^\WnN]++|(?!{_CLITIC})'?{_LETTER})*+",
            _EMOTICON,
            r"[.!?]+|-+|\*+|=+|\++|~+|<+|>+|\$+|,+|''|``",
            f"{_KATAKANA}[{_KATAKANA}{_MARK}]*|{_FLAG_HALF}{{2}}",
            f".(?:{_MARK}|{_JOINER}{_SYMBOL}?)*",
        ]
    )
)
# Both are for shapes.
LEADING_ABBREVIATION = re.compile(rf"(?:{_LEADING})\.")
EMOTICON = re.compile(_EMOTICON)

# Most strings of a text have been seen before. Long ones have not, and would only fill the memory.
_REMEMBERED, _LONGEST_REMEMBERED = 1 << 16, 40


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = _shape_of(chr(code))
        return self[code]


def _shape_of(character: str) -> str:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character.isascii():
        return character
    if character in "’´":
        return "'"
    if character == "\u200d":
        return _JOINER
    if category[0] == "M" or category == "Cf" or name.startswith("EMOJI MODIFIER"):
        return _MARK
    if category == "Nd":
        return "0"
    if category[0] != "L":
        return _FLAG_HALF if name.startswith("REGIONAL INDICATOR") else _SYMBOL
    if "KATAKANA" in name:
        return _KATAKANA
    return _UNSPACED if name.startswith(_UNSPACED_SCRIPTS) else {"Lu": _UPPER, "Ll": _LOWER}.get(category, _CASELESS)


_SHAPES = _Shapes()


def shape(text: str) -> str:
    return text if text.isascii() else text.translate(_SHAPES)


def _split(string: str) -> tuple[str, ...]:
    if string.isascii():
        if string.isalpha() and not string.lower().endswith(_FUSED_ENDINGS):
            return (string,)
        return tuple(_TOKEN.findall(string))
    return tuple(string[match.start() : match.end()] for match in _TOKEN.finditer(shape(string)))


class _Splits(dict[str, tuple[str, ...]]):
    def __missing__(self, string: str) -> tuple[str, ...]:
        tokens = _split(string)
        if len(string) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED:
                self.clear()
            self[string] = tokens
        return tokens


split_string = _Splits().__getitem__
