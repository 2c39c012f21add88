"""Reads an array as a mask in each of its forms, and compares it with a batch of trees."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import Any, Literal, NamedTuple

from fixers.analysis.tree_masks.readings import Array
from fixers.analysis.tree_masks.trees import DraftTree

Kind = Literal["dense", "inverted", "additive", "packed", "offsets"]
_MOST_COLUMNS_TRIED = 40


class MaskView(NamedTuple):
    """One way to read a matrix as a mask, cell by cell or as packed bits, or a vector as depths."""

    kind: Kind
    slot: int | None
    rows: tuple[int, ...]
    """The open columns of each row, as bits; for offsets, the offsets."""
    width: int = 0
    bits: int = 1
    """The columns in one cell of the array."""
    start: int = 0
    """How many of the array's cells come before it."""


class Fit(NamedTuple):
    """The part of a view that belongs to a tree's nodes."""

    view: MaskView
    tree: DraftTree
    top: int = 0
    column: int = 0
    """Where the tree's block starts: the columns before it are a prefix."""
    slack: int = 0
    """The cells of a flat array that come after the last tree's."""

    @property
    def whole_rows(self) -> tuple[int, ...]:
        return self.view.rows[self.top : self.top + len(self.tree)]

    @property
    def rows(self) -> list[int]:
        if self.view.kind == "offsets":
            return [row - min(self.whole_rows) for row in self.whole_rows]
        return [row >> self.column & (1 << len(self.tree)) - 1 for row in self.whole_rows]

    @property
    def errors(self) -> int:
        """The wrong cells in the tree's block."""
        if self.view.kind == "offsets":
            return sum(a != b for a, b in zip(self.rows, self.tree.depths, strict=True))
        return sum((a ^ b).bit_count() for a, b in zip(self.rows, self.tree.closure, strict=True))

    @property
    def differences(self) -> list[int]:
        """For each row, its wrong columns: all nodes see one prefix, and nothing past the tree."""
        if self.view.kind == "offsets":
            return [a != b for a, b in zip(self.rows, self.tree.depths, strict=True)]
        prefix = reduce(or_, self.whole_rows) % (1 << self.column)
        pairs = zip(self.whole_rows, self.tree.closure, strict=True)
        return [row ^ (prefix | ancestors << self.column) for row, ancestors in pairs]

    @property
    def all_errors(self) -> int:
        return sum(row.bit_count() for row in self.differences)

    @property
    def strays(self) -> int:
        """What padding may explain: columns that no node sees, spare words, open cells below."""
        view, size = self.view, len(self.tree)
        if view.kind == "offsets":
            return 0
        prefix = (self.whole_rows[0] % (1 << self.column)).bit_count()
        below = sum(row.bit_count() for row in view.rows[self.top + size :])
        return max(view.width - size - prefix, 0) // view.bits + below + self.slack

    @property
    def diagonal(self) -> int:
        """How many nodes see themselves."""
        return sum(row >> node & 1 for node, row in enumerate(self.rows))

    @property
    def is_plausible(self) -> bool:
        """Whether it looks like a mask even if it is wrong, as a list of numbers may not."""
        if self.view.kind == "offsets":
            return 2 * self.errors <= len(self.tree) == len(self.view.rows) > 2
        if self.view.kind == "packed":
            return 2 * self.diagonal > min(len(self.tree), 32) > 2
        return len(set(self.view.rows)) > 1 or len(self.view.rows) == len(self.tree) > 2


def flattened(cells: Any) -> list[Any]:
    return [c for inner in cells for c in flattened(inner)] if isinstance(cells, list) else [cells]


def _matrix(cells: list[list[Any]], array: Array) -> Iterator[MaskView]:
    values, width = {cell for row in cells for cell in row}, len(cells[0])
    opens: dict[Kind, int] = {"dense": 1, "inverted": 0} if values <= {0, 1} else {}
    if values <= {0, 1, "-inf"} and ("-inf" in values or 1 not in values):
        opens["additive"] = 0
    for kind, value in opens.items():
        rows = (sum(1 << at for at, cell in enumerate(row) if cell == value) for row in cells)
        yield MaskView(kind, None, tuple(rows), width)
    is_flags = opens and len(cells) > 2
    if not is_flags and all(type(value) is int for value in values) and "float" not in array.dtype:
        digits = array.dtype.removeprefix("u").removeprefix("int")
        # 32-bit words are often held in wider integers, and Python's have no end.
        sizes = {int(digits), min(int(digits), 32)} if digits.isdecimal() else {32, 64}
        sizes |= {max(64, max(values).bit_length())} if width == 1 and not digits else set()
        for bits in sorted(sizes):
            words = (sum(c % (1 << bits) << n * bits for n, c in enumerate(row)) for row in cells)
            yield MaskView("packed", None, tuple(words), width * bits, bits)


def views_of(
    cells: Any, array: Array, least: int = 1, slot: int | None = None, start: int = 0
) -> list[MaskView]:
    """Of every matrix and vector in `cells`, which are those of `array` in any shape."""
    if not cells or not isinstance(cells, list) or any(isinstance(c, dict) for c in cells):
        return []
    found: list[MaskView] = []
    if len(cells) >= least and all(type(c) is int for c in cells) and "float" not in array.dtype:
        words = _matrix([[cell] for cell in cells], array)
        found = [MaskView("offsets", None, tuple(cells)), *(v for v in words if v.kind == "packed")]
    elif all(isinstance(row, list) and row for row in cells):
        scalars = not any(isinstance(cell, list | dict) for row in cells for cell in row)
        if scalars and len(cells) >= least and len({len(row) for row in cells}) == 1:
            found = list(_matrix(cells, array))
    found = [view._replace(slot=slot, start=start) for view in found]
    # The rows of a mask are not masks or offsets themselves.
    if not any(view.bits == 1 and view.width for view in found):
        for index, inner in enumerate(cells if isinstance(cells[0], list) else ()):
            found += views_of(inner, array, least, index if slot is None else slot, start)
            start += len(flattened(inner))
    return found


def _cut(cells: list[Any], sizes: Sequence[int]) -> list[list[Any]]:
    ends = list(accumulate(sizes))
    return [cells[end - size : end] for end, size in zip(ends, sizes, strict=True)]


def _shapes(cells: list[Any], sizes: list[int], hints: list[list[int]]) -> Iterator[list[Any]]:
    """The cells as they are, and cut into a matrix for each request, where they lie end to end."""
    yield cells
    if (
        len(sizes) > 1
        and len(cells) >= sum(sizes)
        and (isinstance(cells[0], list) or len(cells) == sum(sizes))
    ):
        yield _cut(cells, sizes)
    if isinstance(cells[0], list | dict) or max(sizes) < 2:
        return
    share, squares = len(cells) // sum(sizes), sum(size * size for size in sizes)
    prefixes = [[0] * len(sizes), [(len(cells) - squares) // sum(sizes)] * len(sizes)]
    lengths = [(hint * len(sizes))[: len(sizes)] for hint in hints]
    widths = [[a + b for a, b in zip(sizes, prefix, strict=True)] for prefix in prefixes + lengths]
    widths += [*lengths, [share] * len(sizes)]
    for option in dict.fromkeys(map(tuple, widths)):
        areas = [size * width for size, width in zip(sizes, option, strict=True)]
        is_wide = all(width >= size for size, width in zip(sizes, option, strict=True))
        if sum(areas) <= len(cells) and (is_wide or set(option) == {-(-max(sizes) // 32)} != {1}):
            parts = zip(_cut(cells, areas), sizes, option, strict=True)
            yield [_cut(part, [width] * size) for part, size, width in parts]


def _places(view: MaskView, tree: DraftTree, rootless: bool) -> Iterator[Fit]:
    """Each way to lay the tree on the view: beside a prefix, or in a corner of a larger buffer."""
    count, spare = len(tree), len(view.rows) - len(tree)
    # A tree less its root would fit a corner of too many masks.
    if spare < 0 or (rootless and spare and (count < 4 or spare == 1)):
        return
    if view.kind in ("offsets", "packed"):
        # Too few words are a fault of the packing, so such a mask still counts.
        yield from [Fit(view, tree)] * (view.kind == "packed" or not any(view.rows[count:]))
        return
    room = view.width - count
    for top in {0, spare}:
        last = reduce(or_, view.rows[top : top + count]).bit_length()
        likely = {top, view.rows[top].bit_length() - 1, last - count, room}
        for column in sorted(likely.union(range(room) if room < _MOST_COLUMNS_TRIED else ())):
            fit = Fit(view, tree, top, column)
            if 0 <= column <= room and not (rootless and fit.all_errors > fit.errors):
                yield fit


def _distance(fits: Sequence[Fit], hints: list[list[int]]) -> tuple[bool, bool, int, int]:
    spare, errors = fits[0].slack, 0
    for fit in fits:
        size = len(fit.tree)
        spare += len(fit.view.rows) - size
        errors += fit.all_errors
        if fit.view.width and fit.view.bits == 1:
            # Nodes see themselves, and come last, after a prefix whose length is at hand.
            errors += 2 * (size - fit.diagonal) + size * (fit.column + size < fit.view.width)
            errors += size * (fit.view.kind == "inverted") + size * all(
                fit.column not in hint for hint in (*hints, [0])
            )
    return any(fit.errors for fit in fits), spare > 0, errors, spare


def best_fits(
    array: Array,
    trees: Sequence[DraftTree],
    hints: list[list[int]],
) -> list[Fit]:
    """The reading that is closest to the trees, one fit for each; none if it cannot hold them.

    `hints` are numbers that may be the lengths of prefixes.
    """
    options: list[list[Fit]] = []
    for extra in trees[0].layouts if isinstance(array.cells, list) else ():
        layouts = [tree.layouts[extra] for tree in trees if extra in tree.layouts]
        sizes = [len(layout) for layout in layouts]
        for cells in _shapes(array.cells, sizes, hints) if len(layouts) == len(trees) else ():
            views = views_of(cells, array, min(sizes))
            slack = cells is not array.cells and len(flattened(array.cells)) - len(flattened(cells))
            for kind in dict.fromkeys(view.kind for view in views):
                batch = []
                for slot, layout in enumerate(layouts):
                    own = (
                        v for v in views if v.kind == kind and (len(trees) == 1 or v.slot == slot)
                    )
                    fits = (
                        f._replace(slack=slack) for v in own for f in _places(v, layout, extra < 0)
                    )
                    likely = [fit for fit in fits if not fit.errors or fit.is_plausible]
                    batch += sorted(likely, key=lambda fit: _distance([fit], hints))[:1]
                options += [batch] * (len(batch) == len(trees))
        if any(not any(_distance(batch, hints)) for batch in options):
            break
    return min(options, key=lambda batch: _distance(batch, hints), default=[])
