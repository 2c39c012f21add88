"""The proof that a patch, whoever wrote it, makes a mask fit its tree."""

import pytest

from fixers.analysis.tree_masks import prove_mask
from fixers.source import Source
from tests.fixers.quick_lab import TEST, QuickLab

CLOSURE = [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]]
WALK = """
def walk(parents):
    mask = [[0] * len(parents) for _ in parents]
    for node in range(len(parents)):
        above = node
        while above >= 0:
            mask[node][above] = 1
            above = parents[above]
    return mask
"""
CAUSAL = """
def tree_mask(parents):
    return [[int(c <= r) for c in range(len(parents))] for r in range(len(parents))]
"""
BUILDS = f"from draft import *\ndef test_it():\n    assert tree_mask([-1, 0, 1, 1]) == {CLOSURE}\n"
STALE = f"""{WALK}
class Draft:
    def __init__(self, parents):
        self.parents = parents
        self.mask = walk(parents)

    def set_tree(self, parents):
        self.parents = parents
"""
CACHED = f"""from functools import cached_property
{WALK}
class Draft:
    def __init__(self, parents):
        self.parents = parents

    @cached_property
    def mask(self):
        return walk(self.parents)

    def move(self, node, parent):
        self.parents[node] = parent
"""
CHANGES = f"""from draft import *
def test_it():
    draft = Draft([-1, 0, 0, 0])
    draft.set_tree([-1, 0, 1, 1])
    assert draft.mask == {CLOSURE}
"""


def proof(code, test, changes):
    files = {"draft.py": code, TEST: test}
    lab, after = QuickLab([files]), Source.of(files | changes)
    assert QuickLab([files | changes]).trial().passed
    return prove_mask(lab.source, after, lab.trial().failures[0], lab)


@pytest.mark.parametrize(
    ("code", "test", "patched"),
    [
        (CAUSAL, BUILDS, f"{WALK}\ndef tree_mask(parents):\n    return walk(parents)\n"),
        (STALE, CHANGES, f"{STALE}        self.mask = walk(parents)\n"),
    ],
    ids=["a builder with a new helper above it", "a refresh"],
)
def test_a_right_patch_is_proved_on_generated_trees(code, test, patched):
    assert "65 nodes" in proof(code, test, {"draft.py": patched}).sentence


def test_the_tests_tree_alone_proves_nothing():
    test = CHANGES.replace("draft.set_tree([-1, 0, 1, 1])", "draft.mask; draft.move(2, 1)")
    test = test.replace("[-1, 0, 0, 0]", "[-1, 0, 0, 1]")
    patched = f"{CACHED}        del self.mask\n"
    assert proof(CACHED, test, {"draft.py": patched}) is None


@pytest.mark.parametrize(
    ("code", "test", "changes"),
    [
        (CAUSAL, BUILDS, {"draft.py": f"def tree_mask(parents):\n    return {CLOSURE}\n"}),
        (STALE, CHANGES, {"draft.py": f"{STALE}        self.mask = {CLOSURE}\n"}),
        (STALE, CHANGES, {TEST: CHANGES.replace("[-1, 0, 0, 0]", "[-1, 0, 1, 1]")}),
    ],
    ids=["a constant builder", "a constant refresh", "another tree in the test"],
)
def test_a_patch_that_only_passes_the_test_is_not(code, test, changes):
    assert proof(code, test, changes) is None


def test_a_padding_mask_beside_a_list_of_none_is_no_tree():
    code = """
def mean_length(mask, hooks):
    (hook,) = hooks
    lengths = [sum(row) for row in mask]
    return int("x")
"""
    mask = [[True] * 2 + [False] * 4, [True] * 6]
    test = f"from draft import *\ndef test_it():\n    mean_length({mask}, [None])\n"
    patched = code.replace('int("x")', "sum(lengths) / len(lengths)")
    assert proof(code, test, {"draft.py": patched}) is None
