"""The interface changed in one commit, and the culprit only brought the use that lags."""

import pytest

from fixers.interface_drift.fixer import InterfaceDrift
from fixers.lab import Culprit
from fixers.problem import Failure, Raised
from fixers.source import Source
from tests.fixers.quick_lab import TEST, QuickLab


class LateLab(QuickLab):
    def culprit(self):
        return Culprit(
            commit=self.commit(2), paths=[TEST], diff="", evidence="", parent_passed=False
        )


def patched(lab, failure):
    proposals = InterfaceDrift().propose(failure, lab.source, lab)
    return [lab.source.after(one.edits)[TEST].text for one in proposals]


@pytest.mark.parametrize(
    ("before", "after", "lagging", "current"),
    [
        (
            "def f(n): return n, 1",
            "def f(n): return n, 0, 1",
            "a, b = lib.f(2)",
            "a, _, b = lib.f(2)",
        ),
        ("def f(n): return n * 4", "def f(n, k): return n * k", "lib.f(2)", "lib.f(2, k=4)"),
        (
            "KINDS = {'zip': 1}\ndef f(kind='zip'): return KINDS[kind]",
            "KINDS = {'tar': 1}\ndef f(kind='tar'): return KINDS[kind]",
            "lib.f(kind='zip')",
            "lib.f(kind='tar')",
        ),
    ],
)
def test_a_use_from_an_older_branch_is_followed_and_one_that_is_ahead_is_not(
    before, after, lagging, current
):
    def proposed(old, new, use):
        trees = [{"lib.py": old}, {"lib.py": new}, {"lib.py": new, TEST: text(use)}]
        lab = LateLab(trees)
        return patched(lab, *lab.trial().failures)

    def text(use):
        return f"import lib\ndef test_it():\n    {use}\n"

    assert proposed(before, after, lagging) == [text(current)]
    assert proposed(before, before, current) == []


@pytest.mark.parametrize(("asked", "is_mended"), [("baskte", True), ("baskets", False)])
def test_a_misspelt_fixture(asked, is_mended):
    text = "import pytest\n@pytest.fixture\ndef basket(): ...\ndef test_it({0}):\n    len({0})\n"
    trees = [{TEST: text.format(asked)}]
    raised = Raised(type="FixtureLookupError", message=f"('{asked}', <FixtureRequest>)")
    failure = Failure(test=f"{TEST}::test_it", phase="setup", chain=(raised,), signature="")

    found = patched(QuickLab(trees, Source.of(trees[0])), failure)

    assert found == [text.format("basket")] * is_mended


def test_a_new_test_that_uses_both_names_wants_the_old_one_back():
    test = "import lib\ndef test_it():\n    assert lib.old() == lib.new()\n"
    old, new = ({"lib.py": f"def {name}(): return 1"} for name in ("old", "new"))
    lab = LateLab([old, new, new | {TEST: test}])

    assert patched(lab, *lab.trial().failures) == []
    assert "on purpose" in lab.declined[0]
