"""Wrong builders, patched from one observed mask with no run of pytest."""

import pytest

from fixers.analysis.tree_masks.masks import best_fit, views_of
from fixers.analysis.tree_masks.places import FunctionPlace
from fixers.analysis.tree_masks.survey import RESULT, SeenMask
from fixers.analysis.tree_masks.trees import Array, DraftTree
from fixers.source import Source
from fixers.syntax.values import probe_code
from fixers.tree_mask.builders import builder_patches

UP = [-1, 0, 1, 1]
CLOSURE = [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]]
AFTER_A_PREFIX = """\
def link(up, past=2):
    rows = [[1] * past + [0] * len(up) for _ in up]
    for move, before in enumerate(up):
        rows[move][past + move] = 1
        if before >= 0:
            rows[move][past + before] = 1
    return rows
"""
APPENDED = """\
def link(up):
    rows = []
    for move, before in enumerate(up):
        rows.append([int(other in (move, before)) for other in range(len(up))])
    return rows
"""


def mask_of(code):
    names = {}
    exec(code, names)
    return names["link"](UP)


def seen_mask(cells, tree):
    mask, up = Array(cells=cells, library="list"), Array(cells=UP, library="list")
    return SeenMask(
        FunctionPlace("m.py", "link"), RESULT, mask, "up", up, tree, best_fit(views_of(mask), tree)
    )


@pytest.mark.parametrize(
    ("code", "prefix", "kept"),
    [(AFTER_A_PREFIX, [1, 1], "for move, before in"), (APPENDED, [], "return rows")],
    ids=["after a prefix", "appended"],
)
def test_parents_only_becomes_the_closure(code, prefix, kept):
    source = Source.of({"m.py": code})
    patch, _ = next(builder_patches([seen_mask(mask_of(code), DraftTree(tuple(UP)))], source))
    patched = source.after(patch.edits)["m.py"].text
    assert mask_of(patched) == [prefix + row for row in CLOSURE]
    assert kept in patched


def test_a_list_of_small_numbers_is_not_enough_to_speak_of_masks():
    tree = DraftTree(tuple(UP))
    assert seen_mask(CLOSURE, tree).is_unmistakable
    assert not seen_mask([0, 1, 2, 2], tree).is_unmistakable
    assert not seen_mask(CLOSURE, DraftTree(tuple(UP), root_mark=0)).is_unmistakable


def test_a_graph_beside_its_spanning_tree_is_no_mask():
    adjacent = [[0, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 0], [0, 1, 0, 0]]
    assert not seen_mask(adjacent, DraftTree(tuple(UP))).is_unmistakable
    assert seen_mask(mask_of(APPENDED), DraftTree(tuple(UP))).is_unmistakable


def test_a_probe_stops_recording_when_its_allowance_is_spent():
    names = {}
    exec(probe_code("fixers.analysis.tree_masks", "survey", ALLOWANCE=50), names)
    assert [bool(names["summary"](CLOSURE)) for _ in range(4)] == [True, True, False, False]
