"""Turn wikitext into prose, in linear time and mostly without the GIL.

Flat markup goes through Arrow's RE2 kernels. Markup that nests goes through two byte scanners, which copy text
to an output and note where each construct opened; on its closing they cut the output back, or rewrite its end.
What is never closed is thus never cut, and costs an article only its brackets.
"""

import html
import re
from collections.abc import Iterable, Sequence
from html.entities import html5

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordemb.corpora.inline_templates import INLINE_NAMES, render_template

# With more constructs open than this, the outermost counts as never closed. MediaWiki's own limit is 100.
MAX_NESTING = 100

Rule = tuple[str, str]

# Control characters, which XML cannot hold. A flag precedes a link to hide or a template to keep, and the other
# three stand for a kept template's braces and pipes.
_FLAG, _CALL_START, _CALL_END, _CALL_PIPE = 1, 2, 3, 4
_INNERMOST_CALL = re.compile("\x02([^\x02\x03]*+)\x03")

_DROPPED_TAGS = (
    "ref references math chem ce gallery imagemap table timeline score graph mapframe maplink hiero pre source "
    "syntaxhighlight includeonly templatedata inputbox categorytree indicator style script h1 h2 h3 h4 h5 h6"
)
_BLOCK_TAGS = "br hr p div center blockquote poem ul ol li dl dt dd tr td th caption"
_INLINE_TAGS = (
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark noinclude nowiki onlyinclude q rb rp rt "
    "ruby s samp section small span strike strong sub sup templatestyles time tt u var wbr"
)
_DROPPED_NAMES = np.array(_DROPPED_TAGS.split(), "S16").view(np.uint8).reshape(-1, 16)
_FILE_EXTENSIONS = "jpe?g|png|gif|svg|tiff?|webp|xcf|bmp|og[gav]|opus|flac|wav|mp[34]|midi?|webm|mpe?g|pdf|djvu|stl"

_NOWIKI = re.compile(r"<nowiki>((?:[^<]++|<(?!/?nowiki>))*+)</nowiki>")
_ESCAPES = {ord(character): f"&#{ord(character)};" for character in "[]{}<>|'=*#:!_"}
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,31};)", re.ASCII)


def _tag_pattern(names: str) -> str:
    return rf"(?i)</?(?:{names.replace(' ', '|')})(?:[\s/][^<>]*)?>"


# Each search starts afresh, so a rule whose one branch can fail far ahead while another matches is quadratic.
_COMMENT_RULES = [(r"(?s)<!--.*?-->", ""), (r"<!--.*", "")]
_FLAT_RULES = [
    (r"(?m)^=.*=[ \t]*$", ""),  # headings
    (r"(?m)^[ \t:]*[|!].*", ""),  # rows of a table that a template opened, or that is never closed
    (r"(?m)^(?:[ \t]*[*#:;]+|-{4,})", ""),  # list marks and rules
    (_tag_pattern(_BLOCK_TAGS), " "),
    (_tag_pattern(f"{_INLINE_TAGS} {_DROPPED_TAGS}"), ""),
    (r"\[(?:https?:|ftp:)?//[^\s\[\]]*([^\[\]\n]*)\]", r"\1"),  # external links
    (r"(?:https?|ftp)://[^\s<>]*[^\s<>.,;:)]", ""),
    (r"__\p{Lu}+(?:_\p{Lu}+)*__", ""),  # magic words
    (r"-\{(?:[A-Za-z]\|)?(?:[a-z]{2}(?:-[a-z]+)?:([^{};]*)[^{}]*|([^{}]*))\}-", r"\1\2"),  # the first script variant
    (r"([^']''[^'\n]+)'''s\b", r"\1&#39;s"),  # ''Titanic'''s
    (r"\b([cdjlmnstCDJLMNST])'''([^'\n]*[^'\s]''[^'])", r"\1&#39;\2"),  # l'''Express''
    (r"''''s\b", "&#39;s"),  # '''Smith''''s
    (r"'{2,}", ""),
]
_TIDY_RULES = [
    (r"[ \t\x{a0}\x{2009}\x{202f}]{2,}|[\t\x{a0}\x{2009}\x{202f}]", " "),
    (r"([(（])[ ,;:，；、]+", r"\1"),
    (r"[ ,;:，；、]+([)）])", r"\1"),
    (r'(?m)(?:^| )(?:\([-–/]*\)|\[ ?\]|""\B)|（）', ""),
    (r"([,;:])(?: ?[,;])+", r"\1"),
    (r"(?m) ([,;])( |$)", r"\1\2"),
    (r"(?m)([^ .,;])[ ,;]+\.( |$)", r"\1.\2"),  # but not the spaced dots of an ellipsis
    (r"(?m)^[^\pL\n]+$", ""),  # lines without a letter
    (r"(?m)^(?:[ ,;:]|\. )+", ""),
    (r" \n+|\n{2,}", "\n"),
]


def strip_markup(articles: Sequence[str], hidden_namespaces: Iterable[str] = ()) -> list[str]:
    """Each article's prose, a paragraph or list item to a line.

    `hidden_namespaces` are the wiki's own words for File and Category. The English ones work on every wiki.
    """
    texts = _to_arrow(_NOWIKI.sub(lambda match: match[1].translate(_ESCAPES), article) for article in articles)
    texts = _rewrite(texts, [(r"[\x01-\x04]", ""), *_COMMENT_RULES, *_flag_rules(hidden_namespaces)])
    texts = _to_arrow(_render_calls(_scan(text)) for text in texts.cast(pa.large_binary()).to_pylist())
    texts = _to_arrow(_ENTITY.sub(_decode_entity, text) for text in _rewrite(texts, _FLAT_RULES).to_pylist())
    return pc.utf8_trim_whitespace(_rewrite(texts, _TIDY_RULES)).to_pylist()


def _to_arrow(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.large_string())


def _rewrite(texts: pa.Array, rules: Iterable[Rule]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _flag_rules(hidden_namespaces: Iterable[str]) -> list[Rule]:
    """Names are matched here, in any case and script, so that the scanner needs to know none."""
    names = filter(None, ["File", "Image", "Category", *hidden_namespaces])
    namespaces = "|".join(re.escape(name).replace(r"\ ", "[ _]") for name in names)
    hidden_targets = [
        rf"(?i:{namespaces})[ _]*:",
        rf"[^\[\]|:\n]+:[^\[\]|\n]+\.(?i:{_FILE_EXTENSIONS})\s*[|\]]",  # siteinfo does not list aliases of File
        r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):[^\[\]|\n]*\]",  # interlanguage links
    ]
    return [
        (rf"\[\[[ _]*(?:{'|'.join(hidden_targets)})", "\x01\\0"),
        (rf"\{{\{{\s*(?i:(?:{INLINE_NAMES})\s*[|}}]|formatnum:)", "\x01\\0"),
    ]


def _scan(article: bytes) -> str:
    return _resolve_brackets(_drop_elements(np.frombuffer(article, np.uint8).copy())).tobytes().decode()


def _render_calls(text: str) -> str:
    def render(match: re.Match[str]) -> str:
        name, *arguments = match[1].split(chr(_CALL_PIPE))
        return render_template(name, arguments)

    rendered = 1
    while rendered:
        text, rendered = _INNERMOST_CALL.subn(render, text)
    return text


def _decode_entity(match: re.Match[str]) -> str:
    # `unescape` alone would also read the start of an unknown name, as in &notation;
    return html.unescape(match[0]) if match[1].startswith("#") else html5.get(match[1], match[0])


_kernel = numba.njit(nogil=True, cache=True)

_NEWLINE, _SPACE, _SLASH, _COLON, _LESS, _GREATER, _PIPE = b"\n /:<>|"
_OPEN_BRACE, _CLOSE_BRACE, _OPEN_SQUARE, _CLOSE_SQUARE = b"{}[]"
_IS_BRACKET = np.array([byte in b"{}[]|" for byte in range(256)])

# The stack has a row (kind, where it starts in the output, whether it is flagged) for each open construct.
_KIND, _START, _FLAGGED = range(3)
_TEMPLATE, _LINK, _TABLE = range(3)
_NONE = -1


@_kernel
def _peek(text: np.ndarray, at: int) -> int:
    return text[at] if at < len(text) else 0


@_kernel
def _push(stack: np.ndarray, depth: int, kind: int, start: int, flagged: bool) -> int:
    """The new depth. A full stack forgets its outermost row."""
    if depth == len(stack):
        depth -= 1
        for row in range(depth):
            for column in range(3):
                stack[row, column] = stack[row + 1, column]
    stack[depth, _KIND], stack[depth, _START], stack[depth, _FLAGGED] = kind, start, flagged
    return depth + 1


@_kernel
def _innermost(stack: np.ndarray, depth: int, kind: int) -> int:
    for row in range(depth - 1, -1, -1):
        if stack[row, _KIND] == kind:
            return row
    return _NONE


@_kernel
def _dropped_name(text: np.ndarray, at: int) -> int:
    """Which of the dropped tags is named at `at`."""
    for kind in range(len(_DROPPED_NAMES)):
        length = 0
        while _peek(text, at + length) | 0x20 == _DROPPED_NAMES[kind, length]:  # in either case
            length += 1
        after = _peek(text, at + length)
        if _DROPPED_NAMES[kind, length] == 0 and (after <= _SPACE or after in (_SLASH, _GREATER)):
            return kind
    return _NONE


@_kernel
def _tag_end(text: np.ndarray, start: int) -> int:
    for at in range(start + 1, len(text)):
        if text[at] == _GREATER:
            return at + 1
        if text[at] == _LESS:
            break
    return _NONE


@_kernel
def _drop_elements(text: np.ndarray) -> np.ndarray:
    """Cut the dropped tags with their content, in place. This comes first, since their brackets need not balance."""
    stack = np.empty((MAX_NESTING, 3), np.int64)
    at = size = depth = 0
    while at < len(text):
        if text[at] == _LESS:
            closing = _peek(text, at + 1) == _SLASH
            kind, end = _dropped_name(text, at + 1 + closing), _tag_end(text, at)
            if kind != _NONE and end != _NONE:
                row = _innermost(stack, depth, kind)
                if closing and row != _NONE:
                    size, depth = stack[row, _START], row
                elif not closing and text[end - 2] != _SLASH:
                    depth = _push(stack, depth, kind, size, False)
                at = end
                continue
        text[size] = text[at]
        at, size = at + 1, size + 1
    return text[:size]


@_kernel
def _starts_line(output: np.ndarray, size: int) -> bool:
    """Whether the output's last line holds at most a little indentation."""
    for at in range(size - 1, max(size - 32, -1), -1):
        if output[at] > _SPACE and output[at] != _COLON:
            return False
        if output[at] == _NEWLINE:
            return True
    return size < 32


@_kernel
def _bracket_at(text: np.ndarray, at: int, size: int) -> tuple[int, bool]:
    """The kind of the two-byte bracket at `at`, and whether it opens."""
    first, second = text[at], _peek(text, at + 1)
    if first == second and first in (_OPEN_BRACE, _CLOSE_BRACE):
        return _TEMPLATE, first == _OPEN_BRACE
    if first == second and first in (_OPEN_SQUARE, _CLOSE_SQUARE):
        # In [[[a]]], the link is the inner pair.
        return _NONE if first == _peek(text, at + 2) == _OPEN_SQUARE else _LINK, first == _OPEN_SQUARE
    opens = first == _OPEN_BRACE and second == _PIPE
    closes = first == _PIPE and second == _CLOSE_BRACE and _peek(text, at + 2) != _CLOSE_BRACE
    return _TABLE if (opens or closes) and _starts_line(text, size) else _NONE, opens


@_kernel
def _keep_label(output: np.ndarray, start: int, size: int) -> int:
    """`target|label` becomes `label`, and a lone target loses its leading colon. Gives the new size."""
    label = start + (start < size and output[start] == _COLON)
    for at in range(start, size):
        if output[at] == _PIPE:
            label, size = (at + 1, size) if at + 1 < size else (label, at)
            break
    for at in range(label, size):
        output[start + at - label] = output[at]
    return start + size - label


@_kernel
def _keep_call(output: np.ndarray, start: int, size: int) -> int:
    """Delimit a template for `_render_calls`, in the room that its braces left. Gives the new size."""
    for at in range(size - 1, start - 1, -1):
        output[at + 1] = _CALL_PIPE if output[at] == _PIPE else output[at]
    output[start], output[size + 1] = _CALL_START, _CALL_END
    return size + 2


@_kernel
def _is_open(stack: np.ndarray, depth: int, kind: int) -> bool:
    """A template or table closes over whatever is left open inside it. A link does not."""
    row = _innermost(stack, depth, kind)
    return row != _NONE and (kind != _LINK or row == depth - 1)


@_kernel
def _close(output: np.ndarray, size: int, kind: int, start: int, flagged: int) -> int:
    if kind == _LINK and not flagged:
        return _keep_label(output, start, size)
    if kind == _TEMPLATE and flagged:
        return _keep_call(output, start, size)
    return start


@_kernel
def _resolve_brackets(text: np.ndarray) -> np.ndarray:
    """Cut or rewrite templates, tables and links from the inside out, in place: the output is `text[:size]`."""
    stack = np.empty((MAX_NESTING, 3), np.int64)
    at = size = depth = 0
    flagged = False
    while at < len(text):
        byte = text[at]
        kind, opens = _bracket_at(text, at, size) if _IS_BRACKET[byte] else (_NONE, False)
        at += 1 if kind == _NONE else 2
        if kind == _NONE:
            text[size] = byte
            size += byte != _FLAG
        elif opens:
            depth = _push(stack, depth, kind, size, flagged)
        elif _is_open(stack, depth, kind):
            depth = _innermost(stack, depth, kind)
            start = stack[depth, _START]
            size = _close(text, size, kind, start, stack[depth, _FLAGGED])
            # An odd third bracket belongs to what was cut: {{{parameter}}}, or a caption that ends in [a link].
            at += size == start and kind != _TABLE and _peek(text, at) == byte and _peek(text, at + 1) != byte
        flagged = byte == _FLAG
    return text[:size]
