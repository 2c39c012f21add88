"""Support by proof: a dead check, and a mask that equals the oracle's."""

import pytest

from tests.fixers.analysis.test_oracle import BUILDS, CAUSAL, CHANGES, STALE, WALK
from tests.repos import make_repo
from tests.workers.verify.judging import judged

HEAD = "def plan(width):\n    if width > 4:\n        raise ValueError(width)\n"
DEAD = "    hint = 'at most 8'\n    if width > 8:\n        raise DecimalException(hint)\n"
PLAN = {
    "plan.py": f"from decimal import DecimalException\n\n\n{HEAD}{DEAD}    return max(width, 0)\n",
    "test_plan.py": "from plan import plan\ndef test_plan():\n    assert plan(2) == 2\n",
}
UNPACKS = f"{WALK}\ndef tree_mask(parents):\n    (mask,) = [walk(parents)]\n    return mask\n"
PROVED = "only removes what is proved dead"


@pytest.mark.parametrize(
    ("patched", "is_proved"),
    [
        (f"{HEAD}    # The check above covers 8 too.\n    return max(width, 0)\n", True),
        (f"{HEAD}    return max(width, -9)\n", False),
        ("def plan(width):\n    return max(width, 0)\n", False),
    ],
    ids=["with what it orphans", "with another change", "with a live check"],
)
def test_a_dead_check_may_go(tmp_path, patched, is_proved):
    evidence = judged(make_repo(tmp_path, PLAN), {"plan.py": patched})
    assert (PROVED in (evidence.support or "")) == is_proved


@pytest.mark.parametrize(
    ("code", "test", "patched", "is_proved"),
    [
        (CAUSAL, BUILDS, UNPACKS, True),
        (STALE, CHANGES, f"{STALE}        self.mask = walk(parents)\n", True),
        (STALE, CHANGES, f"{STALE}        self.mask, self.size = walk(parents), 4\n", False),
        (
            STALE,
            CHANGES,
            f"{STALE}        if parents:\n            self.mask = walk(parents)\n",
            False,
        ),
    ],
    ids=["a builder", "a refresh", "a refresh and more", "a refresh on a condition"],
)
def test_a_mask_is_proved_on_generated_trees(tmp_path, code, test, patched, is_proved):
    repo = make_repo(tmp_path, {"draft.py": code, "test_it.py": test})
    evidence = judged(repo, {"draft.py": patched}, "test_it.py")
    assert ("generated trees" in (evidence.support or "")) == is_proved


def test_a_builder_that_is_right_for_the_tests_tree_only_is_blocked(tmp_path):
    shallow = (
        "def tree_mask(parents):\n"
        "    nodes = range(len(parents))\n"
        "    return [[j in (0, i, parents[i]) for j in nodes] for i in nodes]\n"
    )
    repo = make_repo(tmp_path, {"draft.py": CAUSAL, "test_it.py": BUILDS})
    evidence = judged(repo, {"draft.py": shallow}, "test_it.py")
    assert (evidence.findings[0].check, evidence.verdict) == ("wrong-mask", "insufficient")
