"""Edits a string literal to a new value, keeping its quotes, escapes and pieces."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from fixers.proposal import Edit
from fixers.source import SourceFile

HOLE = "\ufffc"
"""Stands for a field of an f-string."""
_FIELD = r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}"
# Since Python 3.12 a field may hold the string's own quotes.
_PIECE = re.compile(
    r"""#[^\n]*|(?P<prefix>(?P<f>[rR]?[fF][rR]?)|[A-Za-z]{0,2})(?P<quote>'''|\"\"\"|'|")"""
    rf"(?P<text>(?:\\.|(?(f)(?:{_FIELD})|(?!))|(?!(?P=quote))[^\\])*+)(?P=quote)",
    re.DOTALL,
)
_ESCAPE = r"\\(?:N\{[^}]*\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[\n\\'\"abfnrtv])"


class _Piece(NamedTuple):
    """One pair of quotes."""

    prefix: str
    quote: str
    start: int
    end: int
    characters: list[tuple[str, str]]
    """Each character of the value, with its spelling. A continued line has a spelling only."""


def words(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)


def text_of(file: SourceFile, node: ast.expr) -> str:
    """The value of a literal, with a `HOLE` for each field. Bytes are read as Latin-1."""
    return "".join(value for piece in _pieces(file, node) for value, _ in piece.characters)


def edit_string(file: SourceFile, node: ast.expr, new: str) -> list[Edit]:
    pieces = list(_pieces(file, node))
    cells = [(n, *pair) for n, piece in enumerate(pieces) for pair in piece.characters]
    places = [at for at, (_, value, _) in enumerate(cells) if value]
    result: list[tuple[int, str, str | None]] = list(cells)
    for start, end, text in reversed(list(_changes(text_of(file, node), new))):
        # Added text goes with what comes before it, unless that ends a line.
        follows = start == len(places) or (start == end > 0 and cells[places[start - 1]][1] != "\n")
        first = (places[start - 1] + 1 if places else len(cells)) if follows else places[start]
        piece = cells[first - follows][0] if cells else 0
        last = places[end - 1] + 1 if end > start else first
        result[first:last] = [(piece, character, None) for character in text]
    edits = []
    for n, piece_ in enumerate(pieces):
        own = [(value, spelling) for at, value, spelling in result if at == n]
        if own != piece_.characters:
            edits.append(_edit_piece(file, piece_, own, is_alone=len(pieces) == 1))
    return edits


def refitted(written: str, old: str, new: str) -> str | None:
    """What to write for `new`, where `written` gives `old` once dedented, stripped or filled in."""
    if written == old:
        return new
    if HOLE in written:
        fields = re.fullmatch("(.*?)".join(map(re.escape, written.split(HOLE))), old, re.DOTALL)
        around = fields and re.fullmatch(
            f"(.*?){'(.*?)'.join(map(re.escape, fields.groups()))}(.*)", new, re.DOTALL
        )
        return HOLE.join(around.groups()) if around else None
    last = [line for line in old.splitlines() if line.strip()][-1:]
    line = re.search(rf"(?m)^([ \t]*){re.escape(last[0])}\s*\Z", written) if last else None
    for margin in ("", line[1] if line else ""):
        before, after = (textwrap.indent(text, margin).removeprefix(margin) for text in (old, new))
        head, found, tail = written.partition(before) if before else ("", "", "")
        if found and not (head + tail).strip():
            return head + after + tail
    return None


def _changes(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """The spans of `old` to replace, by lines and then by words."""
    lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for tag, a, b, c, d in SequenceMatcher(None, lines, new_lines, autojunk=False).get_opcodes():
        if tag != "equal":
            offset = len("".join(lines[:a]))
            mine, theirs = words("".join(lines[a:b])), words("".join(new_lines[c:d]))
            for tag_, e, f, g, h in SequenceMatcher(None, mine, theirs).get_opcodes():
                if tag_ != "equal":
                    start = offset + len("".join(mine[:e]))
                    yield start, start + len("".join(mine[e:f])), "".join(theirs[g:h])


def _pieces(file: SourceFile, node: ast.expr) -> Iterator[_Piece]:
    for match in _PIECE.finditer(file.text, *file.span(node)):
        if match["quote"]:
            prefix = match["prefix"].lower()
            forms = [_ESCAPE] * ("r" not in prefix) + [_FIELD] * ("f" in prefix) + ["."]
            spellings = re.findall("|".join(forms), match["text"], re.DOTALL)
            characters = [(_meaning(spelling), spelling) for spelling in spellings]
            yield _Piece(match["prefix"], match["quote"], *match.span(), characters)


def _meaning(spelling: str) -> str:
    if len(spelling) == 1 or spelling in ("{{", "}}"):
        return spelling[0]
    return HOLE if spelling[0] == "{" else str(ast.literal_eval(f'"{spelling}"'))


def _edit_piece(
    file: SourceFile, piece: _Piece, characters: list[tuple[str, str | None]], is_alone: bool
) -> Edit:
    value = "".join(character for character, _ in characters)
    line = file.line_of(piece.start)
    has_line = not is_alone and file.lines[line - 1].strip() == file.text[piece.start : piece.end]
    if has_line and not value:
        return file.replace_lines(line, line, "")
    parts = [characters]
    if has_line and len(piece.quote) == 1 and piece.characters[-1:] == [("\n", "\\n")]:
        # One piece for each line of the text, as before.
        ends = [at + 1 for at, (character, _) in enumerate(characters[:-1]) if character == "\n"]
        parts = [characters[a:b] for a, b in pairwise([0, *ends, len(characters)])]
    literals = (_literal(piece.prefix, piece.quote, part) for part in parts)
    return file.edit(piece.start, piece.end, f"\n{file.indent(line)}".join(literals))


def _literal(prefix: str, quote: str, characters: list[tuple[str, str | None]]) -> str:
    """A character with no spelling is a new one."""
    value = "".join(character for character, _ in characters)
    other = "'" if quote == '"' else '"'
    adds_quote = (quote, None) in characters
    if adds_quote and other not in value and HOLE not in value:
        quote = other
    parts = [_spelt(c, prefix, quote) if s is None else s for c, s in characters]
    if "r" in prefix.lower() and HOLE not in value and not _gives(prefix, quote, parts, value):
        prefix = re.sub("[rR]", "", prefix)
        parts = [_spelt(character, prefix, quote) for character in value]
    if len(quote) == 3 and not _gives(prefix, quote, parts, value):
        parts = [f"\\{part}" if part == quote[0] else part for part in parts]
    return prefix + quote + "".join(parts) + quote


def _spelt(character: str, prefix: str, quote: str) -> str:
    prefix = prefix.lower()
    if "f" in prefix and character in "{}":
        return character * 2
    if "r" in prefix or (character == "\n" and len(quote) == 3):
        return character
    if character == quote:
        return f"\\{quote}"
    return (ascii(character) if "b" in prefix else repr(character))[1:-1]


def _gives(prefix: str, quote: str, parts: list[str], value: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            read = ast.literal_eval(re.sub("[fF]", "", prefix) + quote + "".join(parts) + quote)
    except (SyntaxError, ValueError):
        return False
    return "f" in prefix.lower() or value == (read.decode("latin-1") if "b" in prefix else read)
