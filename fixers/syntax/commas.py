"""Edits comma-separated items (arguments, members, imported names) in their own layout."""

import ast
import re
from collections.abc import Sequence

from fixers.proposal import REQUIRED, Edit, Role
from fixers.source import Located, SourceFile

Collection = ast.List | ast.Set | ast.Tuple
_GAP = r"(?:\s|\\\n|#[^\n]*\n)*"
_REST_OF_LINE = re.compile(r"[ \t]*(#[^\n]*)?\n")


def extent(file: SourceFile, item: Located, opening: int) -> tuple[int, int]:
    """An item's span with its own parentheses, which lie after the offset `opening`."""
    start, end = file.span(item)
    while (before := file.text[opening:start].rstrip()).endswith("(") and (
        closing := re.compile(rf"{_GAP}\)").match(file.text, end)
    ):
        start, end = opening + len(before) - 1, closing.end()
    return start, end


def _comma_after(file: SourceFile, end: int) -> int | None:
    comma = re.compile(rf"{_GAP},").match(file.text, end)
    return comma.end() if comma else None


def append_item(
    file: SourceFile, items: Sequence[Located], opening: int, text: str, role: Role = REQUIRED
) -> Edit:
    """Add an item after the last of `items`. `opening` is the offset just inside their bracket."""
    if not items:
        return file.edit(opening, opening, text, role)
    start, end = extent(file, items[-1], opening)
    comma = _comma_after(file, end)
    if not file.starts_line(start) or (len(items) == 1 and not comma):
        lone_comma = comma == end + 1 and len(items) == 1
        return file.edit(end, end + lone_comma, f", {text}", role)
    indent = file.indent(file.line_of(start))
    rest = _REST_OF_LINE.match(file.text, comma or end)
    if rest and comma:
        return file.edit(rest.end(), rest.end(), f"{indent}{text},\n", role)
    if rest:
        return file.edit(end, rest.end(), f",{rest.group()}{indent}{text}\n", role)
    return file.edit(end, end, f",\n{indent}{text}", role)


def remove_item(
    file: SourceFile, items: Sequence[Located], opening: int, item: Located, role: Role = REQUIRED
) -> Edit:
    """Remove an item and its comma; its whole line, if it has one to itself."""
    start, end = extent(file, item, opening)
    comma = _comma_after(file, end)
    rest = _REST_OF_LINE.match(file.text, comma or end)
    if rest and file.starts_line(start):
        return file.edit(file.offset(file.line_of(start)), rest.end(), "", role)
    place = items.index(item)
    if place + 1 < len(items) and comma and not rest:
        return file.edit(start, extent(file, items[place + 1], opening)[0], "", role)
    if place:
        previous = extent(file, items[place - 1], opening)[1]
        if "#" not in file.text[previous:start]:
            return file.edit(previous, end, "", role)
    return file.edit(start, comma or end, "", role)


def add_member(file: SourceFile, collection: Collection, text: str, role: Role = REQUIRED) -> Edit:
    """Add a member to a literal list, set or tuple."""
    start = file.span(collection)[0]
    if not collection.elts:
        comma = "," if isinstance(collection, ast.Tuple) else ""
        return file.edit(start + 1, start + 1, text + comma, role)
    return append_item(file, collection.elts, start + 1, text, role)
