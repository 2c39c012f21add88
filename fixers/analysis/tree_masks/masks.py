"""Reads an array as a mask in each of its forms, and compares it with a tree."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from fixers.analysis.tree_masks.trees import Array, DraftTree

Kind = Literal["dense", "packed", "offsets"]


class MaskView(NamedTuple):
    """One way to read an array as a mask: cell by cell, as packed bits, or as depths."""

    kind: Kind
    slot: int | None
    rows: tuple[int, ...]
    """The open columns of each row, as bits; for offsets, the offsets."""
    width: int = 0

    @property
    def is_plausible(self) -> bool:
        """Whether it looks like a mask even if it fits no tree, as a list of numbers may not."""
        starts = [row.bit_length() for row in self.rows[:3]]
        if self.kind == "dense":
            return len(set(self.rows)) > 1
        return self.kind == "packed" and starts == [1, 2, 3]


class Fit(NamedTuple):
    """The part of a view that belongs to a tree's nodes."""

    view: MaskView
    tree: DraftTree
    rows: tuple[int, ...]
    column: int = 0
    """Where the tree's block starts: the columns before it are a prefix."""

    @property
    def errors(self) -> int:
        if self.view.kind == "offsets":
            return sum(a != b for a, b in zip(self.rows, self.tree.depths, strict=True))
        return sum((a ^ b).bit_count() for a, b in zip(self.rows, self.tree.closure, strict=True))


def _bits(flags: Iterator[bool]) -> int:
    return sum(1 << column for column, flag in enumerate(flags) if flag)


def _word_sizes(array: Array) -> list[int]:
    digits = array.dtype.removeprefix("u").removeprefix("int")
    # 32-bit words are often held in wider integers.
    return sorted({int(digits), min(int(digits), 32)}) if digits.isdecimal() else [32, 64]


def _vector(cells: list[Any], array: Array, slot: int | None) -> Iterator[MaskView]:
    if cells and all(type(cell) is int for cell in cells) and "float" not in array.dtype:
        yield MaskView("offsets", slot, tuple(cell - min(cells) for cell in cells))
        wide = (
            max(32, max(cells).bit_length()) if array.library == "list" else _word_sizes(array)[-1]
        )
        yield MaskView("packed", slot, tuple(cell % (1 << wide) for cell in cells), wide)


def _matrix(cells: list[list[Any]], array: Array, slot: int | None) -> Iterator[MaskView]:
    values, width = {cell for row in cells for cell in row}, len(cells[0])
    if values <= {0, "-inf"}:
        yield MaskView("dense", slot, tuple(_bits(c == 0 for c in row) for row in cells), width)
    if values <= {0, 1}:
        for inverted in (False, True):
            rows = tuple(_bits(bool(cell) != inverted for cell in row) for row in cells)
            yield MaskView("dense", slot, rows, width)
    if all(type(value) is int for value in values) and "float" not in array.dtype:
        for bits in _word_sizes(array):
            words = (sum(c % (1 << bits) << n * bits for n, c in enumerate(row)) for row in cells)
            yield MaskView("packed", slot, tuple(words), width * bits)


def views_of(array: Array) -> list[MaskView]:
    def within(cells: list[Any], slot: int | None) -> Iterator[MaskView]:
        if not cells or not all(isinstance(row, list) and row for row in cells):
            yield from _vector(cells, array, slot)
            return
        flat = not any(isinstance(cell, list) for row in cells for cell in row)
        if flat and len({len(row) for row in cells}) == 1:
            yield from _matrix(cells, array, slot)
        for index, inner in enumerate(cells):
            yield from within(inner, index if slot is None else slot)

    return [] if array.library == "dict" else list(within(array.cells, None))


def fits(view: MaskView, tree: DraftTree) -> Iterator[Fit]:
    """Each way to lay the tree on the view: beside a prefix, or in a corner of a larger buffer."""
    for layout in filter(len, tree.layouts):
        count, spare = len(layout), len(view.rows) - len(layout)
        # A tree less its root would fit a corner of too many masks.
        rootless = count < len(tree)
        if spare < 0 or (rootless and spare and (count < 4 or spare == 1)):
            continue
        if view.kind == "offsets":
            if not any(view.rows[count:]):
                yield Fit(view, layout, view.rows[:count])
            continue
        # Too few words are a fault of the packing, so such a mask still counts.
        room = view.width - count if view.kind == "dense" else 0
        for top in {0, spare} if view.kind == "dense" else {0}:
            rows = view.rows[top : top + count]
            starts = (
                {top, view.width - count, rows[0].bit_length() - 1} if view.kind == "dense" else {0}
            )
            for column in sorted(c for c in starts if 0 <= c <= room):
                if rootless and len({row % (1 << column) for row in rows}) > 1:
                    continue
                yield Fit(
                    view, layout, tuple(row >> column & (1 << count) - 1 for row in rows), column
                )


def best_fit(views: list[MaskView], tree: DraftTree, slot: int | None = None) -> Fit | None:
    """The reading that is closest to the tree; None if the array cannot hold it."""
    options = [
        fit
        for view in views
        if slot is None or view.slot in (slot, None)
        for fit in fits(view, tree)
        if not fit.errors or view.is_plausible
    ]
    return min(
        options,
        key=lambda f: (f.errors > 0, len(f.view.rows) - len(f.tree), f.errors),
        default=None,
    )
