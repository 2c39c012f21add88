"""Builds reports for the tests of what is written from them."""

from fixers.lab import Commit, Culprit
from fixers.problem import Failure, Frame, Raised
from fixers.proposal import Proposal
from workers.git import Change
from workers.repair.report import Check, Outcome, Patch, Report, RunRecord
from workers.runner.trial import Environment

TEST = "tests/test_cart.py::test_total[eur]"
DIFF = """\
diff --git a/shop/cart.py b/shop/cart.py
index 1111111..2222222 100644
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -4 +4 @@
-    assert currency in ("usd",)
+    assert currency in ("usd", "eur")
"""


def runs(count, patched):
    numbers = {"passed": int(patched), "failed": int(not patched), "skipped": 0}
    return tuple(
        RunRecord(patched=patched, seed=n, cold=n == 0, seconds=1, command="pytest", **numbers)
        for n in range(count)
    )


def proposal(**fields):
    words = {
        "title": "Accept `eur` in `total`",
        "root_cause": "`total` rejects `eur`, which `RATES` lists.",
        "fix": "Add `eur` to the accepted currencies.",
    }
    return Proposal(**{"fixer": "assertion", "edits": (), **words, **fields})


def patch(*steps, **fields):
    changes = (Change(path="shop/cart.py", content=b""),)
    defaults = {"base": "a" * 40, "tree": "b" * 40, "changes": changes, "diff": DIFF, "edits": ()}
    return Patch(**{**defaults, "steps": steps or (proposal(),), **fields})


def failure(message="unknown currency 'eur'"):
    frames = (Frame(path="shop/cart.py", line=4, function="total"),)
    raised = Raised(type="AssertionError", message=message, frames=frames)
    return Failure(test=TEST, phase="call", chain=(raised,), signature="AssertionError in total")


def culprit(subject="Price carts in euros (#41)"):
    commit = Commit(id="c" * 40, parent=None, subject=subject, author="A", email="a@b", time=0)
    evidence = "The test passes on its parent."
    return Culprit(commit=commit, paths=(), diff="", evidence=evidence, pull_request=41)


def report(**fields):
    checks = (
        Check(name="reproduced", passed=True, summary="Failed 3 of 3.", runs=runs(3, False)),
        Check(name="cured", passed=True, summary="Passed 5 of 5.", runs=runs(5, True)),
    )
    defaults = {
        "outcome": Outcome.FIXED,
        "summary": "A patch passed every check.",
        "base": "a" * 40,
        "tests": (TEST,),
        "failure": failure(),
        "patch": patch(),
        "checks": checks,
        "command": f"python -m pytest '{TEST}'",
        "environment": Environment(sandbox="none", device="CPU", versions={"Python": "3.12.1"}),
    }
    return Report(**{**defaults, **fields})
