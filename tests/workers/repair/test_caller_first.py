"""A check is left alone where mending its caller cures the test."""

import pytest

from fixers.assertion.fixer import AssertionRelaxation
from fixers.proposal import Widening
from fixers.small_bug.fixer import SmallBug
from tests.repos import make_repo
from tests.workers.repair.scripted import Scripted, patched, reasons, repair_with, swap

SLOTS = """
    def claim(slot, size, taken):
        if slot >= size:
            raise ValueError("slot must be below the maximum")
        taken.add(slot % size)


    def fill(size):
        taken = set()
        for slot in range(size + 1):
            claim(slot, size, taken)
        return taken
"""
EDGE = {"widening": Widening(path="slots.py", first_line=2, last_line=3, admits=frozenset({"3"}))}


def slots(tmp_path, *sizes):
    test = "def test_{0}():\n    assert fill({0}) == set(range({0}))\n"
    tests = "from slots import fill\n" + "".join(map(test.format, sizes))
    return make_repo(tmp_path, {"slots.py": SLOTS, "test_slots.py": tests})


@pytest.mark.parametrize(
    "widener", [AssertionRelaxation(), Scripted([[swap("slots.py", ">=", ">"), EDGE]])]
)
@pytest.mark.full
def test_the_loop_is_mended_and_the_bound_stays(tmp_path, monkeypatch, widener):
    repo = slots(tmp_path, 2, 3, 4)
    report = repair_with(monkeypatch, repo, widener, SmallBug(), tests=("test_slots.py",))

    assert b"slot >= size" in patched(report, "slots.py")
    assert b"range(size)" in patched(report, "slots.py")


@pytest.mark.full
def test_a_mend_that_is_too_doubtful_to_offer_still_vetoes(tmp_path, monkeypatch):
    widener = Scripted([[swap("slots.py", ">=", ">"), EDGE]])
    report = repair_with(monkeypatch, slots(tmp_path, 3), widener, SmallBug(), tests=("test_3",))

    assert report.patch is None
    assert "a change at `slots.py:9` cures the test and keeps the check" in reasons(report)


def test_a_guess_that_skips_the_work_is_no_mend(tmp_path, monkeypatch):
    widener = Scripted([[swap("slots.py", ">=", ">"), EDGE]])
    skip = swap(
        "slots.py", "    taken = set()\n", "    return set(range(size))\n    taken = set()\n"
    )
    guesser = Scripted([[skip]], SmallBug.kind, "guesser")
    report = repair_with(monkeypatch, slots(tmp_path, 3), widener, guesser, tests=("test_3",))

    assert b"slot > size" in patched(report, "slots.py")


@pytest.mark.full
def test_a_helper_that_raises_for_the_check_is_no_caller(tmp_path, monkeypatch):
    code = """
        def expect(condition, problem):
            if not condition:
                raise ValueError(problem)
        def pick(tail):
            expect(tail in ("drop", "keep"), "bad tail")
            return 2 if tail == "pad" else 1
        def load():
            return pick("pad")
    """
    test = "import lib\ndef test_it():\n    assert lib.load() == 2\n"
    repo = make_repo(tmp_path, {"lib.py": code, "test_it.py": test})
    report = repair_with(monkeypatch, repo, AssertionRelaxation(), SmallBug(), tests=("test_it",))

    assert b'"keep", "pad")' in patched(report, "lib.py")
