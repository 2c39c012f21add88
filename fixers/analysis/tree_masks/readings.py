"""Finds the trees among a function's values: alone or in a batch, in one array or in two."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, Literal, NamedTuple

from fixers.analysis.tree_masks.trees import (
    DraftTree,
    from_links,
    from_selection,
    is_vector,
    trees_in,
)
from fixers.frozen import Frozen

Nesting = Literal["one", "rows", "flat"]
_MOST_PAIRED = 12


class Array(Frozen):
    """A run-time value as nested lists and dicts, or an integer."""

    cells: Any
    library: str = "list"
    dtype: str = ""
    owner: str = ""
    """The class of the object that holds it."""
    identity: int = 0

    @property
    def is_tensor(self) -> bool:
        return self.library != "list"


class MaskReading(NamedTuple):
    """Some arrays, read as the tree of each request of a batch."""

    names: tuple[str, ...]
    trees: tuple[DraftTree, ...]
    nestings: tuple[Nesting, ...] = ("one",)
    """How each array holds the requests: one only, a row for each, or end to end."""

    def written(self, trees: Sequence[DraftTree]) -> dict[str, Any]:
        values = {}
        for at, (name, nesting) in enumerate(zip(self.names, self.nestings, strict=True)):
            rows = [tree.written()[at] for tree in trees]
            joined = [cell for row in rows for cell in row]
            values[name] = {"one": rows[0], "rows": rows, "flat": joined}[nesting]
        return values


def _rows(cells: Any) -> list[Any]:
    is_nested = isinstance(cells, list) and all(isinstance(row, list | dict) for row in cells)
    return cells if is_nested else []


def _unpadded(row: Any) -> Any:
    while is_vector(row) and len(row) > 1 and row[-1] is not None and row[-1] < 0:
        row = row[:-1]
    return row


def _batches(cells: Any) -> Iterator[tuple[list[Any], Nesting]]:
    yield from (([cells], "one"), ([_unpadded(cells)], "one"), (_rows(cells), "rows"))
    yield [*map(_unpadded, _rows(cells))], "rows"
    if is_vector(cells) and cells.count(-1) > 1:
        starts = [at for at, cell in enumerate(cells) if cell == -1]
        yield [cells[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)], "flat"


def _single(name: str, cells: Any) -> Iterator[MaskReading]:
    for rows, nesting in _batches(cells):
        for trees in zip(*map(trees_in, rows), strict=False):
            # Rows of zeros and ones are more likely a mask.
            if nesting == "one" or all(t.is_certain for t in trees) or "2" in str(rows):
                yield MaskReading((name,), trees, (nesting,))


def _paired(
    names: tuple[str, str], one: Any, other: Any, groups: set[int]
) -> Iterator[MaskReading]:
    firsts, seconds = _rows(one), _rows(other) or [other]
    nestings: tuple[Nesting, Nesting] = (
        "rows" if firsts else "flat",
        "rows" if _rows(other) else "one",
    )
    if not firsts and is_vector(one) and (size := len(one) // len(seconds)):
        firsts = [one[at : at + size] for at in range(0, len(one), size)]
    if len(firsts) == len(seconds):
        options = [map(from_links, firsts, seconds)]
        options += [map(from_selection, firsts, seconds, [k] * len(firsts)) for k in groups]
        for option in options:
            yield from (MaskReading(names, trees, nestings) for trees in zip(*option, strict=False))


def readings_in(arrays: dict[str, Array]) -> list[MaskReading]:
    cells = {name: a.cells for name, a in arrays.items() if not isinstance(a.cells, int)}
    groups = {1, *(a.cells for a in arrays.values() if a.cells in range(2, 17))}
    marked = [name for name, value in cells.items() if "-1" in str(value) or "None" in str(value)]
    pairs = [
        reading
        for a, b in permutations([*cells][:_MOST_PAIRED], 2)
        if b in marked
        for reading in _paired((a, b), cells[a], cells[b], groups)
    ]
    # Either half of child and sibling links would pass for the parents of a forest.
    links = {name for pair in pairs if pair.trees[0].form == "links" for name in pair.names}
    singles = (one for name in cells if name not in links for one in _single(name, cells[name]))
    singles = (one for one in singles if one.trees[0].is_certain or one.names[0][0] != "<")
    return list(dict.fromkeys([*pairs, *singles]))
