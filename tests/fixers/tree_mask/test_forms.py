"""Every way to write a tree or a mask is read as the same thing."""

import numpy as np
import pytest

from fixers.analysis.tree_masks.masks import best_fit, views_of
from fixers.analysis.tree_masks.places import FunctionPlace, places_to_watch
from fixers.analysis.tree_masks.probes.survey import summary
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.analysis.tree_masks.trees import Array, DraftTree, generated, trees_in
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
    "offsets": [7, 8, 8, 9, 9, 10],
}


def array(value):
    return Array(**summary(value))


@pytest.mark.parametrize("value", TREES, ids=str)
def test_a_tree_is_read_and_written_in_its_form(value):
    ((_, tree),) = trees_in(array(value))
    assert tree.parents == TREE.parents
    other = generated(6)["33 nodes"]
    written = Array(cells=tree.written(other), library=array(value).library)
    assert [found.parents for _, found in trees_in(written)] == [other]


@pytest.mark.parametrize("value", [[3, 1, 4], [-1, 2, 1], [[0, 0]], *MASKS.values()])
def test_other_values_are_no_trees(value):
    assert not list(trees_in(array(value)))


@pytest.mark.parametrize("form", MASKS)
def test_a_mask_fits_its_own_tree_only(form):
    views = views_of(array(MASKS[form]))
    assert best_fit(views, TREE).errors == 0
    other = best_fit(views, DraftTree((-1, 0, 0, 1, 1, 2)))
    assert other is None or other.errors


def test_parents_only_is_not_taken_for_a_mask_without_its_root():
    tree = DraftTree((-1, 0, 0, 1, 2))
    rows = [[column in (node, tree.parents[node]) for column in range(5)] for node in range(5)]
    assert best_fit(views_of(array(rows)), tree).errors == 2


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
        ("return np.identity(len(up))", "ImportError", False),
        ("up.totals[0] = 1", "AssertionError", False),
    ],
)
def test_a_grid_is_watched_whatever_it_is_called(body, error, watched):
    source = Source.of({"beam.py": f"def link(up):\n    {body}\n"})
    chain = (Raised(type=error, message=""),)
    failure = Failure(test="t", phase="call", chain=chain, signature="", executed={"beam.py": (2,)})
    assert bool(places_to_watch(failure, source)) == watched


def test_words_that_are_scattered_over_a_package_are_no_sign_of_a_tree():
    files = {
        "module.py": "def walk(m):\n    return m.children\ndef drop(m):\n    return m.mask\n",
        "layer.py": "def shift(x):\n    return x + x.bias\n",
    }
    chain = (Raised(type="TypeError", message=""),)
    executed = dict.fromkeys(files, (2,))
    failure = Failure(test="t", phase="call", chain=chain, signature="", executed=executed)
    assert not places_to_watch(failure, Source.of(files))


@pytest.mark.parametrize(("parents", "is_a_tree"), [((-1, 0, 0, 1), True), ((-1, 0, 1, 2), False)])
def test_a_causal_triangle_alone_shows_no_tree(parents, is_a_tree):
    tree = DraftTree(parents, "closure")
    mask = array(tree.written(parents))
    fit = best_fit(views_of(mask), tree)
    assert (
        SeenMask(FunctionPlace("a.py", "f"), "b", mask, "a", mask, tree, fit).is_unmistakable
        == is_a_tree
    )
