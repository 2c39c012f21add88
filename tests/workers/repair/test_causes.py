"""How the causes of a suite share the budget, and what keeps a patch off the stack."""

import re
import time

import pytest

from fixers.proposal import Kind
from tests.repos import make_repo
from tests.workers.repair.scripted import Scripted, repair_with, swap
from workers.host import Host

FILES = {
    "shop.py": "def price():\n    return PRISE\n\n\ndef tax():\n    return RATE\n\n\nPRICE = 3\n",
    "test_shop.py": """
        import shop

        def test_tax():
            assert shop.tax()

        def test_price():
            assert shop.price() == 3

        def test_import(): ...
    """,
}
RESPELT = [swap("shop.py", "PRISE", "PRICE")]


class Endless(Scripted):
    """For `test_tax`, it uses up whatever time it is given."""

    def propose(self, problem, source, lab):
        if problem.test.endswith("test_tax"):
            monotonic = time.monotonic
            self.monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 700)
        return super().propose(problem, source, lab)


def test_a_cause_that_uses_up_its_share_leaves_time_for_the_next(tmp_path, monkeypatch):
    fixer = Endless([RESPELT])
    fixer.monkeypatch = monkeypatch
    repo = make_repo(tmp_path, FILES)
    report = repair_with(monkeypatch, repo, fixer, suite_from=".", options={"budget": 1000})

    assert [(cause.tests, cause.outcome, cause.ran_out) for cause in report.causes] == [
        (("test_shop.py::test_price",), "fixed", False),
        (("test_shop.py::test_tax",), "no_fix", True),
    ]


@pytest.mark.full
def test_a_patch_that_breaks_a_test_beyond_the_gates_reach_is_dropped(tmp_path, monkeypatch):
    other = "import shop\n\ndef test_other():\n    assert 'PRISE' in shop.price.__code__.co_names\n"
    repo = make_repo(tmp_path, FILES | {"test_other.py": other})
    options = {"required": ("test_shop.py",)}
    report = repair_with(monkeypatch, repo, Scripted([RESPELT]), suite_from=".", options=options)

    assert (report.outcome, report.partial) == ("no_fix", None)
    assert "it breaks `test_other.py::test_other`" in report.causes[1].summary


def test_two_wrong_names_on_one_tests_way_are_mended_together(tmp_path, monkeypatch):
    test = "import shop\ndef test_ok(): ...\ndef test_it():\n    assert shop.price() + shop.tax()\n"
    repo = make_repo(tmp_path, FILES | {"test_shop.py": test})
    fixer = Scripted([RESPELT, [swap("shop.py", "RATE", "PRICE")]], Kind.GUESS)
    report = repair_with(monkeypatch, repo, fixer, suite_from=".")

    assert (report.outcome, len(report.patch.steps)) == ("fixed", 2)


@pytest.mark.full
def test_a_test_that_drift_takes_to_a_dead_end_does_not_hold_back_the_others(tmp_path, monkeypatch):
    shop = "def load():\n    return old(), older()\n\n\ndef new():\n    return 1\n"
    shop += "\n\ndef total():\n    return oldest()\n"
    tests = """
        import shop

        def test_a():
            assert shop.load() == 0

        def test_b():
            assert shop.load() and shop.total()
    """
    repo = make_repo(tmp_path, {"shop.py": shop, "test_shop.py": tests})

    class Rules(Scripted):
        def propose(self, problem, source, lab):
            if name := re.search(r"'(old\w*)' is not", problem.headline):
                self.offers = [[swap("shop.py", f"{name[1]}()", "new()")]]
                yield from super().propose(problem, source, lab)

    report = repair_with(monkeypatch, repo, Rules([], Kind.DRIFT), suite_from=".")

    outcomes = {cause.tests[-1]: cause.outcome for cause in report.causes}
    assert outcomes == {"test_shop.py::test_b": "fixed", "test_shop.py::test_a": "no_fix"}


def test_a_group_that_is_split_is_not_announced_as_the_same_cause_twice(tmp_path, monkeypatch):
    tests = """
        import shop

        def test_ok(): ...
        def test_a(): shop.price("a")
        def test_b(): shop.price("b")
    """
    repo = make_repo(
        tmp_path, {"shop.py": "price = lambda name: {}[name]\n", "test_shop.py": tests}
    )
    said = []
    host = Host(announce=lambda _stage, text: said.append(text.partition(":")[0]))
    repair_with(monkeypatch, repo, Scripted([]), host=host, suite_from=".")

    assert [text for text in said if text.startswith("Cause")] == [
        "Cause 1",
        "Cause 1, apart from its group",
        "Cause 2, apart from its group",
    ]
