"""Adds and removes the items of a display or a call, in their own layout."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from fixers.proposal import Edit
from fixers.source import Located, SourceFile
from fixers.syntax.commas import append_item, extent, remove_item


@dataclass
class Entry:
    """An item of a display, or an argument. It has the span of its key too."""

    value: ast.expr
    lineno: int
    col_offset: int
    end_lineno: int | None
    end_col_offset: int | None

    @classmethod
    def of(cls, first: Located, value: ast.expr) -> "Entry":
        return cls(value, first.lineno, first.col_offset, value.end_lineno, value.end_col_offset)


def resized(
    file: SourceFile,
    items: list[Entry],
    opening: int,
    gone: Sequence[int],
    added: dict[int, list[str]],
) -> list[Edit]:
    """Remove the items at `gone`, and put each list of `added` before the item at its index."""
    if not (gone or added):
        return []
    spans = [extent(file, item, opening) for item in items]
    has_lines = len(items) > 0 and all(file.starts_line(start) for start, _ in spans)
    glue = f",\n{file.indent(items[0].lineno)}" if has_lines else ", "
    edits = [
        file.edit(spans[n][0], spans[n][0], glue.join(texts) + glue)
        for n, texts in added.items()
        if n < len(items)
    ]
    last = added.get(len(items), [])
    kept = max((n for n in range(len(items)) if n not in gone), default=-1)
    edits += [remove_item(file, items, opening, items[n]) for n in gone if n < kept]
    if kept + 1 < len(items):
        # The last items go as one, so that the comma after them stays as it is.
        start = spans[kept][1] if kept >= 0 and not last else spans[kept + 1][0]
        if not last and (kept < 0 or "#" in file.text[start : spans[-1][1]]):
            tail = Entry.of(items[kept + 1], items[-1].value)
            return [*edits, remove_item(file, [*items[: kept + 1], tail], opening, tail)]
        return [*edits, file.edit(start, spans[-1][1], glue.join(last))]
    return [*edits, append_item(file, items, opening, glue.join(last))] if last else edits
