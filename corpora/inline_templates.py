"""The visible text of templates that stand inside sentences, where dropping them would leave holes.

A dump holds calls and not their expansions, so these are approximations: `convert` gives the measure as it was
written, without the converted one. None repeats an argument, so nesting cannot multiply the text.
"""

import re
from collections.abc import Callable, Sequence

Render = Callable[[list[str]], str]

_NAMED = re.compile(r"\s*+([\w -]{1,30}+)=(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+−]?[\d.,][\d.,+/e-]*")
_RANGE_WORDS = {"-": "–", "–": "–", "x": "×", "×": "×", "+/-": "±", "±": "±", "to(-)": "to", "and(-)": "and"}
_RANGE_WORDS |= {word: word for word in ("to", "and", "or", "by")}
_UNITS = {"C": "°C", "F": "°F", "sqmi": "sq mi", "sqft": "sq ft", "sqkm": "km2", "acre": "acres", "oilbbl": "barrels"}
_SCALES = {"e3": "thousand", "e6": "million", "e9": "billion", "e12": "trillion"}
_SCALED_UNIT = re.compile(f"({'|'.join(_SCALES)})?(.*)", re.DOTALL)
_MONTHS = "January February March April May June July August September October November December"
_MONTH_NAMES = {str(number): name for number, name in enumerate(_MONTHS.split(), 1)}


def _argument(index: int, pattern: str = "{}") -> Render:
    return lambda arguments: pattern.format(arguments[index]) if -len(arguments) <= index < len(arguments) else ""


def _constant(text: str) -> Render:
    return lambda _: text


def _measure(arguments: list[str]) -> str:
    """`5|to|7|km|mi` is 5 to 7 km, and `6|ft|2|in|cm|0` is 6 ft 2 in."""
    words: list[str] = []
    for number, unit in zip(arguments[::2], [*arguments[1::2], ""]):
        if not _NUMBER.fullmatch(number) or (words and not unit):
            break
        words += [number, _RANGE_WORDS.get(unit) or _spell_unit(unit)]
    return " ".join(words).strip()


def _spell_unit(unit: str) -> str:
    [(scale, unit), *_] = _SCALED_UNIT.findall(unit)
    return f"{_SCALES.get(scale, '')} {_UNITS.get(unit, unit)}".strip()


def _fraction(arguments: list[str]) -> str:
    parts = ["1", *arguments] if len(arguments) == 1 else arguments
    return " ".join([*parts[:-2], "/".join(parts[-2:])])


def _date(arguments: list[str]) -> str:
    """Year, month and day, as far as they are given."""
    year, month, day = [*arguments, "", "", ""][:3]
    return f"{day.lstrip('0')} {_MONTH_NAMES.get(month.lstrip('0'), month)} {year}".strip()


def _first_given(arguments: list[str]) -> str:
    return next(filter(None, arguments), "")


def _linked_title(arguments: list[str]) -> str:
    """`title|language|foreign title`, or the older `language|title`."""
    return _first_given(arguments[1:] if arguments and re.fullmatch("[a-z]{2}", arguments[0]) else arguments)


def _ship(prefix: str) -> Render:
    return _argument(0, prefix + " {}")


_RENDERERS: dict[str, Render] = {
    name: render
    for names, render in [
        ("nowrap, nobr, nobreak, nobold, noitalic, small, smaller, big, larger, sup, sub, em, strong", _argument(0)),
        ("sc, smallcaps, small caps, abbr, tooltip, math, mvar, var, code, mono, kbd, samp, keypress", _argument(0)),
        ("key press, flag, flagcountry, formatnum, nts, val, ipa, unicode, polytonic, linktext, vr", _argument(0)),
        ("quote, blockquote, cquote, quotation, bquote, vanchor, visible anchor, not a typo, lang-*", _argument(0)),
        ("zitat, cita, citazione, цитата, railgauge, track gauge, chem2, gloss, anl", _argument(0)),
        ("lang, langx, langue, rtl-lang, script, color, colour", _argument(1)),
        ("transl, transliteration, tlit, resize, wikt, w", _argument(-1)),
        ("nihongo, japonais, nihongo2", _first_given),
        ("ill, interlanguage link, interlanguage link multi", _linked_title),
        ("convert, cvt", _measure),
        ("frac, sfrac, fraction", _fraction),
        ("birth date, death date, birth date and age, death date and age, start date, end date, dts", _date),
        ("chem, sic", "".join),
        ("unité, nombre, date, date-, date de naissance, date de décès, sortname", " ".join),
        ("as of", lambda arguments: f"as of {_date(arguments)}"),
        ("circa, c.", lambda arguments: " ".join(["c.", *arguments[:1]])),
        ("angbr, angle bracket", _argument(0, "⟨{}⟩")),
        ("e", _argument(0, "×10^{}")),
        ("us$", lambda arguments: "".join(["US$", *arguments[:1]])),
        *((prefix.lower(), _ship(prefix)) for prefix in ("HMS", "USS", "SS", "RMS", "MV")),
        ("nbsp, space, spaces, thinsp, sp, esd", _constant(" ")),
        ("ndash, en dash, --", _constant("–")),
        ("snd, snds, spnd, spaced ndash, spaced en dash, dash", _constant(" – ")),
        ("mdash, mdashb, em dash", _constant("—")),
        ("·, dot, middot", _constant(" · ")),
        ("nbhyph", _constant("-")),
        # As entities, so that they are not taken for markup later.
        ("'", _constant("&#39;")),
        ("'s", _constant("&#39;s")),
        ("=", _constant("&#61;")),
    ]
    for name in names.split(", ")
}

# A regular expression for the names, in which `lang-*` stands for one template per language.
INLINE_NAMES = "|".join(re.escape(name).replace(r"\ ", "[ _]").replace(r"\*", "[a-z-]+") for name in _RENDERERS)


def render_template(name: str, arguments: Sequence[str]) -> str:
    """What a call shows, given arguments that are already plain text."""
    name, colon, first = name.partition(":")  # as in {{formatnum:1234}}
    name = name.strip().lower().replace("_", " ")
    render = _RENDERERS.get("lang-*" if name.startswith("lang-") else name, _constant(""))
    return render(_positional([first, *arguments] if colon else arguments))


def _positional(arguments: Sequence[str]) -> list[str]:
    """Arguments by position, counting `2=...` and `text=...` and leaving out options such as `abbr=on`."""
    values: dict[int, str] = {}
    unnamed = 0
    for argument in arguments:
        named = _NAMED.match(argument)
        if not named:
            unnamed += 1
            values[unnamed] = argument
        elif (key := named[1].strip()).isdecimal():
            values[int(key)] = named[2]
        elif key in ("text", "quote"):
            values[len(values) + 1] = named[2]
    return [values[position].strip() for position in sorted(values)]
