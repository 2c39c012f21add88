"""Makes other inputs for a function that was given trees: other shapes, sizes and numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, cycle, islice, product
from typing import Any, NamedTuple

from fixers.analysis.tree_masks.readings import MaskReading, readings_in
from fixers.analysis.tree_masks.survey import Snapshot
from fixers.analysis.tree_masks.trees import DraftTree, is_vector

SHAPES = ("a chain", "depth 1", "a binary tree", "an uneven tree")
SIZES = {"1 node": 1, "2 nodes": 2, "11 nodes": 11, "32 nodes": 32, "33 nodes": 33, "65 nodes": 65}
Trees = Sequence[DraftTree]
# What other arguments may say of the trees, and so must change with them.
_MEASURES: list[Callable[[Trees], Any]] = [
    *(lambda trees, more=more: len(trees[0]) + more for more in (0, 1, -1)),
    *(lambda trees, more=more: [len(t) + more for t in trees] for more in (0, 1, -1)),
    lambda trees: sum(map(len, trees)),
    len,
    lambda trees: [0, *accumulate(map(len, trees))],
    lambda trees: [0, *accumulate(len(tree) ** 2 for tree in trees)],
    lambda trees: [depth for tree in trees for depth in tree.depths],
    lambda trees: [tree.depths for tree in trees],
    lambda trees: list(range(len(trees[0]))),
]


class Input(NamedTuple):
    label: str
    values: dict[str, Any]
    """New values, by dotted path."""
    trees: Trees
    is_valid: bool = True
    """False where the values may contradict each other, so that a wrong mask shows nothing."""


def _generated(like: DraftTree, size: int, shape: int, depth_first: bool) -> DraftTree:
    # A forest is a tree less its root.
    hidden = like.form == "selection" or like.parents.count(-1) > 1
    count = size + hidden
    width = (1, count, 2, 0)[shape % len(SHAPES)]
    parents = [(n - 1) // width if width else (2 * n - 1) // 3 for n in range(count)]
    parents[1:3] = parents[1:3] if width else [0, 0][: count - 1]
    paths: list[tuple[int, ...]] = []
    for node, parent in enumerate(parents):
        paths.append((*(paths[parent] if node else ()), node))
    order = sorted(range(count), key=paths.__getitem__) if depth_first else list(range(count))
    renamed = [order.index(parents[node]) - hidden if node else -1 for node in order]
    return replace(like, parents=tuple(renamed[hidden:]))


def _with_trees(trees: Trees, readings: list[MaskReading], given: dict[str, Any]) -> dict[str, Any]:
    old, values = readings[0].trees, dict[str, Any]()
    for reading in readings:
        spelt = [
            replace(reading.trees[0], parents=tree.parents, pruned=tree.pruned) for tree in trees
        ]
        values = values | reading.written(spelt) | values
    for name, cells in given.items():
        if name in values or (cells == old[0].group > 1):
            continue
        if measure := next((m for m in _MEASURES if m(old) == cells), None):
            values[name] = measure(trees)
        elif cells in (max(t.depths) + more for t in old for more in (0, 1)) and cells > 1:
            # It may bound the depth.
            values[name] = max(cells, *(max(tree.depths) + 1 for tree in trees))
        elif is_vector(cells) and len(cells) in (len(old), len(old[0])):
            count = len(trees) if len(cells) == len(old) else len(trees[0])
            values[name] = list(islice(cycle(cells), count))
    return {name: cells for name, cells in values.items() if cells != given.get(name)}


def _given(snapshot: Snapshot) -> dict[str, Any]:
    return {n: a.cells for n, a in snapshot.arrays.items() if snapshot.is_given(n)}


def other_trees(reading: MaskReading, snapshot: Snapshot) -> Iterator[Input]:
    """Trees like those of `reading`, in every argument that spells them."""
    given, old = _given(snapshot), reading.trees
    forms, parents = [(len(t), t.form) for t in old], [t.parents for t in old]
    spellings = [
        one
        for one in [reading, *readings_in(snapshot.arrays)]
        if one is reading
        or [t.parents for t in one.trees] == parents
        # A sorted copy has the order in which trees are generated.
        or ([(len(t), t.form) for t in one.trees] == forms and reading.names[0] not in given)
        if all(map(snapshot.is_given, one.names))
        if ("*dfs" in one.names[0]) == ("*dfs" in reading.names[0])
    ]
    if not spellings:
        return
    depth_first = "*dfs" in reading.names[0] or any(t.depths != sorted(t.depths) for t in old)
    depth_first &= old[0].form != "choices"
    pruned = replace(old[0], pruned=any(tree.pruned for tree in old))

    sizes = [len(tree) for tree in old]
    options = [(label, sizes, shape) for shape, label in enumerate(SHAPES)]
    options += [
        (label, [max(1, size + each - sizes[0]) for each in sizes], 3 if size < 32 else 2)
        for label, size in SIZES.items()
    ]
    if len(old) > 1 or "rows" in reading.nestings:
        options.append(("a larger batch", [*sizes, sizes[0], sizes[-1]], 1))
    for label, counts, first in options:
        trees = [_generated(pruned, n, first + at, depth_first) for at, n in enumerate(counts)]
        if all(tree.group == 1 or tree.parents.count(-1) <= tree.group for tree in trees):
            yield Input(label, _with_trees(trees, spellings, given), trees)


def other_numbers(reading: MaskReading, snapshot: Snapshot) -> Iterator[Input]:
    """The same trees with one number changed, such as the length of a prefix."""
    trees = reading.trees
    for name, cells in _given(snapshot).items():
        # Fields may be derived from each other, and other numbers may describe trees or words.
        fixed = [*(measure(trees) for measure in _MEASURES), trees[0].group, 8, 32, 64]
        is_free = "." not in name and (cells not in fixed or cells == 1)
        if isinstance(cells, int):
            yield Input(f"`{name}` = {cells + 3}", {name: cells + 3}, trees, is_free)
            yield from (Input(f"`{name}` = {n}", {name: n}, trees, False) for n in {0, 1} - {cells})
        elif is_vector(cells) and len(cells) == len(trees) and None not in cells:
            longer = [cell + 2 + at for at, cell in enumerate(cells)]
            yield Input(f"`{name}` = {longer}", {name: longer}, trees, is_free)


def other_limits(reading: MaskReading, snapshot: Snapshot) -> Iterator[Input]:
    """For each number, a chain with a low value and then a high one, which a window tells apart."""
    for chain in islice(other_trees(reading, snapshot), 1):
        numbers = (name for name, cells in _given(snapshot).items() if isinstance(cells, int))
        for name, value in product(numbers, (2, len(chain.trees[0]) + 2)):
            yield Input(name, chain.values | {name: value}, chain.trees, is_valid=False)
