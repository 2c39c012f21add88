"""Every way to write a tree or a mask is read as the same thing."""

import numpy as np
import pytest

from fixers.analysis.tree_masks.inputs import other_trees
from fixers.analysis.tree_masks.masks import best_fits
from fixers.analysis.tree_masks.places import FunctionPlace, places_to_watch
from fixers.analysis.tree_masks.probes.survey import arrays
from fixers.analysis.tree_masks.readings import Array, MaskReading, readings_in
from fixers.analysis.tree_masks.survey import SeenMask, Snapshot
from fixers.analysis.tree_masks.trees import DraftTree
from fixers.problem import Failure, Raised
from fixers.source import Source
from fixers.tree_mask.fixer import TreeMask

TREE = DraftTree((-1, 0, 0, 1, 2, 4))
MASK = np.array([[bool(row >> column & 1) for column in range(6)] for row in TREE.closure])
TREES = [
    [-1, 0, 0, 1, 2, 4],
    (None, 0, 0, 1, 2, 4),
    np.array([0, 0, 0, 1, 2, 4]),
    {1: 0, 2: 0, 3: 1, 4: 2, 5: 4},
    [[0], [1], [0, 0], [1, 0], [1, 0, 0]],
    [(), (0,), (1,), (0, 0), (1, 0), (1, 0, 0)],
    [[1, 2], [3], [4], [], [5], []],
    {0: [1, 2], 1: [3], 2: [4], 4: [5]},
    [(0, 1), (0, 2), (1, 3), (2, 4), (4, 5)],
    np.array([0, 0, 1, 2, 4]),
    [(1, 0), (2, 0), (3, 1), (4, 2), (5, 4)],
]
MASKS = {
    "lists": MASK.tolist(),
    "floats": MASK.astype(np.float32),
    "inverted": ~MASK,
    "additive": np.where(MASK, 0, -np.inf),
    "finite additive": np.where(MASK, 0, np.finfo(np.float16).min),
    "rootless": MASK[1:, 1:],
    "prefix": np.hstack([np.ones((6, 3), bool), MASK]),
    "padded": np.pad(MASK, (0, 4)),
    "batched": MASK[None, None],
    "packed": np.array([[1], [3], [5], [11], [21], [53]], np.int32),
    "flat": MASK.ravel(),
    "flat with a prefix": np.hstack([np.ones((6, 3), bool), MASK]).ravel(),
    "offsets": [7, 8, 8, 9, 9, 10],
}


def snapshot(**values):
    return Snapshot(arrays=arrays(values), parameters=tuple(values))


def array(value):
    return snapshot(value=value).arrays["value"]


def reading_of(seen, *wanted):
    found = readings_in(seen.arrays)
    return next(one for one in found if [tree.parents for tree in one.trees] == [*wanted])


@pytest.mark.parametrize(
    "values",
    [
        *({"tree": tree} for tree in TREES),
        {"a": [1, 3, 4, -1, 5, -1], "b": [-1, 2, -1, -1, -1, -1]},
    ],
    ids=str,
)
def test_a_tree_is_read_and_others_are_written_in_its_form(values):
    seen = snapshot(**values)
    others = list(other_trees(reading_of(seen, TREE.parents), seen))
    (large,) = (one for one in others if one.label == "33 nodes")
    written = Snapshot(arrays={name: Array(cells=cells) for name, cells in large.values.items()})
    assert len(reading_of(written, large.trees[0].parents).trees[0]) == 33


@pytest.mark.parametrize(
    "batch",
    [[[-1, 0, 0], [-1, 0]], np.array([[-1, 0, 0], [-1, 0, -1]]), [-1, 0, 0, -1, 0]],
    ids=str,
)
def test_a_batch_is_read_as_rows_padded_or_end_to_end(batch):
    assert reading_of(snapshot(batch=batch), (-1, 0, 0), (-1, 0)).names == ("batch",)


@pytest.mark.parametrize("value", [[3, 1, 4], [-1, 2, 1], [[0, 0]], *MASKS.values()])
def test_other_values_are_no_trees(value):
    assert not [one for one in readings_in({"value": array(value)}) if one.trees[0].is_certain]


@pytest.mark.parametrize("form", MASKS)
def test_a_mask_fits_its_own_tree_only(form):
    (fit,) = best_fits(array(MASKS[form]), [TREE], [])
    assert fit.all_errors == 0
    others = best_fits(array(MASKS[form]), [DraftTree((-1, 0, 0, 1, 1, 2))], [])
    assert all(other.errors for other in others)


def test_parents_only_is_not_taken_for_a_mask_without_its_root():
    tree = DraftTree((-1, 0, 0, 1, 2))
    rows = [[column in (node, tree.parents[node]) for column in range(5)] for node in range(5)]
    assert best_fits(array(rows), [tree], [])[0].errors == 2


def test_an_ordinary_failure_asks_the_lab_nothing():
    source = Source.of({"sums.py": "def total(parent):\n    return sum(parent.prices)\n"})
    chain = (Raised(type="AssertionError", message=""),)
    failure = Failure(test="t", phase="call", chain=chain, signature="", executed={"sums.py": (2,)})
    assert not list(TreeMask().propose(failure, source, lab=None))


@pytest.mark.parametrize(
    ("body", "error", "watched"),
    [
        ("return [[i == j for j in up] for i in up]", "AssertionError", True),
        ("return [[None] * len(up) for _ in up]", "IndexError", True),
        ("return np.identity(len(up))", "ValueError", True),
        ("up.sees[0, 1] = True", "AssertionError", True),
        ("up.sees[0][1] = True", "AssertionError", True),
        ("up.rows.append([j == 0 for j in up])", "AssertionError", True),
        ("up.bits |= 1 << up.node", "OverflowError", True),
        ("return [int(i == j) for i in up for j in up]", "KeyError", True),
        ("return np.identity(len(up))", "ImportError", False),
        ("up.totals[0] = 1", "AssertionError", False),
    ],
)
def test_a_grid_is_watched_whatever_it_is_called(body, error, watched):
    source = Source.of({"beam.py": f"def link(up):\n    {body}\n"})
    chain = (Raised(type=error, message=""),)
    failure = Failure(test="t", phase="call", chain=chain, signature="", executed={"beam.py": (2,)})
    assert bool(places_to_watch(failure, source)) == watched


@pytest.mark.parametrize(
    ("tree", "cells", "is_a_mask"),
    [
        (TREE, MASK, True),
        (TREE, np.vstack([np.ones(6, bool), MASK[1:]]), True),
        (TREE, TREE.depths, False),
        (DraftTree(TREE.parents, root_mark=0), MASK, False),
        (DraftTree((-1, 0, 1, 1)), [[0, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 0], [0, 1, 0, 0]], False),
        (DraftTree((-1, 0, 1, 2), "closure"), np.tri(4), False),
    ],
    ids=["right", "open root", "depths", "small numbers", "a graph's edges", "a triangle alone"],
)
def test_only_a_clear_mask_is_spoken_of(tree, cells, is_a_mask):
    (fit,) = best_fits(array(cells), [tree], [])
    seen = SeenMask(
        FunctionPlace("a.py", "f"), Snapshot(), "b", MaskReading(("a",), (tree,)), tree, fit
    )
    assert seen.is_unmistakable == is_a_mask
