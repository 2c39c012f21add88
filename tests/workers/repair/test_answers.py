"""Meant or an accident: the decision alone, with scripted patches for both answers."""

import pytest

from fixers.proposal import Kind
from fixers.revert.fixer import Revert
from tests.repos import commit, make_repo
from tests.workers.repair.scripted import Scripted, reasons, repair_with, swap
from workers.repair.search.answers import Answers
from workers.trials.budget import OutOfTime

OLD = "import fees\ndef test_old():\n    assert fees.due(10) == 15\n"
TEST = ("test_old.py::test_old",)


def answered(tmp_path, monkeypatch, code, undo, new_value, more=None, **fields):
    first = {"fees.py": "def due(price):\n    return price + 5\n", "test_old.py": OLD}
    repo = make_repo(tmp_path, first)
    commit(repo, {"fees.py": code, **(more or {})})
    revert = Scripted([[swap("fees.py", *undo)]], Kind.REVERT, "revert")
    update = Scripted([[swap("test_old.py", "== 15", new_value)]], Kind.EXPECTATION, "expectation")
    return repair_with(monkeypatch, repo, revert, update, tests=TEST, **fields)


def own_test(expression):
    return {"test_new.py": f"import fees\ndef test_new():\n    assert fees.{expression}\n"}


RAISED = ("def due(price):\n    return price + 7\n", ("7", "5"), "== 17")
CREDIT = "def due(price, credit=0):\n    return price - credit\n"
CREDIT_TEST = own_test("due(9) - fees.due(9, credit=3) == 3")


@pytest.mark.full
def test_a_change_that_the_commits_own_test_needs_is_followed(tmp_path, monkeypatch):
    report = answered(tmp_path, monkeypatch, *RAISED, own_test("due(0) == 7"))

    assert (report.patch.files, report.verdict) == (["test_old.py"], "needs follow-up")
    assert "test_new" in report.reason


def test_a_detail_lost_beside_a_feature_is_restored(tmp_path, monkeypatch):
    undo = ("- credit", "+ 5 - credit")
    report = answered(tmp_path, monkeypatch, CREDIT, undo, "== 10", CREDIT_TEST)

    assert report.patch.files == ["fees.py"]
    assert "lost a detail" in report.reason


@pytest.mark.full
def test_without_tests_of_its_own_a_commit_may_have_dropped_the_detail_on_purpose(
    tmp_path, monkeypatch
):
    report = answered(tmp_path, monkeypatch, CREDIT, ("- credit", "+ 5 - credit"), "== 10")
    assert (report.patch, len(report.choices)) == (None, 2)


@pytest.mark.full
def test_a_new_parameter_shows_what_a_commit_with_no_tests_set_out_to_do(tmp_path, monkeypatch):
    code = "def due(price, credit=0):\n    total = price + 3\n    return total - credit\n"
    report = answered(tmp_path, monkeypatch, code, ("+ 3", "+ 5"), "== 13")

    assert report.patch.files == ["fees.py"]
    assert "`credit`" in report.reason


@pytest.mark.full
def test_a_lost_clone_is_not_taken_for_renamed_to_none(tmp_path, monkeypatch):
    code = "class Rows(list):\n    def clone(self):\n        return Rows(self)\nOUT = Rows()\n"
    code += "def run(n{}):\n    OUT[:] = [n{}]\n    return OUT{}\n"
    test = "from fees import run\ndef test_old():\n    assert [run(1), run(2)] == [[1], [2]]\n"
    repo = make_repo(tmp_path, {"fees.py": code.format("", "", ".clone()"), "test_old.py": test})
    commit(repo, {"fees.py": code.format(", by=None", " * (by or 1)", "")})
    revert = Scripted([[swap("fees.py", "return OUT", "return OUT.clone()")]], Kind.REVERT)

    assert "a copy or a wait" in repair_with(monkeypatch, repo, revert, tests=TEST).reason


@pytest.mark.full
def test_an_update_that_rewrites_the_test_is_left_to_a_person(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"fees.py": "def due(n):\n    return n + 5\n", "test_old.py": OLD})
    commit(repo, {"fees.py": "def due(n):\n    return n + 7\n"} | own_test("due(0) == 7"))
    update = Scripted([[swap("test_old.py", "15", "17"), {"doubts": ("A.",)}]], Kind.EXPECTATION)
    report = repair_with(monkeypatch, repo, update, tests=TEST)

    assert (report.patch, [choice.intent for choice in report.choices]) == (None, ["intended"])


@pytest.mark.full
def test_that_only_a_coarse_undo_was_found_does_not_make_a_slip_meant(tmp_path, monkeypatch):
    report = answered(tmp_path, monkeypatch, CREDIT, ("- credit", "+ 5"), "== 10", CREDIT_TEST)

    assert report.outcome == "no_fix"
    assert [choice.intent for choice in report.choices] == ["intended"]


def test_with_no_evidence_both_answers_are_choices(tmp_path, monkeypatch):
    report = answered(tmp_path, monkeypatch, *RAISED)

    assert (report.outcome, report.patch) == ("no_fix", None)
    assert [(c.intent, c.patch.files, c.is_stopgap) for c in report.choices] == [
        ("intended", ["test_old.py"], False),
        ("unintended", ["fees.py"], True),
    ]


@pytest.mark.parametrize(
    ("intent", "file"), [("intended", "test_old.py"), ("unintended", "fees.py")]
)
@pytest.mark.full
def test_a_person_decides(tmp_path, monkeypatch, intent, file):
    report = answered(tmp_path, monkeypatch, *RAISED, intent=intent)

    assert report.patch.files == [file]
    assert report.is_stopgap == (intent == "unintended")


@pytest.mark.full
def test_a_weakened_test_is_no_update(tmp_path, monkeypatch):
    report = answered(tmp_path, monkeypatch, *RAISED[:2], ">= 15", intent="intended")

    assert report.patch is None
    assert "does not fail before the culprit" in reasons(report)


def test_keeping_a_renamed_key_beside_its_successor_is_no_accident(tmp_path, monkeypatch):
    old = "import fees\ndef test_old():\n    assert fees.usage().get('total') == 3\n"
    code = "def usage():\n    return {'total': 3}\n"
    repo = make_repo(tmp_path, {"fees.py": code, "test_old.py": old})
    renamed = {"fees.py": code.replace("total", "total_tokens")}
    commit(repo, renamed | own_test("usage()['total_tokens'] == 3"))
    both = Scripted([[swap("fees.py", "{", "{'total': 3, ")]], Kind.REVERT, "revert")
    report = repair_with(monkeypatch, repo, both, tests=TEST)

    assert report.patch is None
    assert [choice.intent for choice in report.choices] == ["unintended"]


def test_a_call_and_an_expectation_are_brought_up_to_date_together(tmp_path, monkeypatch):
    first = {"fees.py": "def due(price):\n    return price + 5\n", "test_old.py": OLD}
    repo = make_repo(tmp_path, first)
    commit(repo, {"fees.py": "def owed(price):\n    return price + 7\n"})
    rename = Scripted([[swap("test_old.py", "fees.due", "fees.owed")]], Kind.DRIFT, "drift")
    update = [swap("test_old.py", "owed(10) == 15", "owed(10) == 17")]
    expectation = Scripted([update], Kind.EXPECTATION, "expectation")
    report = repair_with(monkeypatch, repo, rename, expectation, tests=TEST, intent="intended")

    assert report.patch.fixers == ["drift", "expectation"]


def test_a_digit_that_the_commits_code_and_tests_share_shows_nothing(tmp_path, monkeypatch):
    rewritten = "def due(price):\n    return min(price, 1) if price > 9 else 3 * price\n"
    report = answered(
        tmp_path, monkeypatch, rewritten, ("min", "max"), "== 1", own_test("due(1) == 3")
    )

    assert report.patch is None
    assert [choice.intent for choice in report.choices] == ["intended"]


def test_with_no_culprit_a_change_that_was_meant_is_not_guessed_away(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"fees.py": RAISED[0], "test_old.py": OLD})
    guess = Scripted([[swap("fees.py", "7", "5")]], Kind.GUESS, "guess")
    report = repair_with(monkeypatch, repo, guess, tests=TEST, intent="intended")

    assert (report.culprit, report.patch) == (None, None)
    assert any("--intended" in note for note in report.notes)


@pytest.mark.full
def test_choices_say_so_if_the_budget_cut_the_decision_short(tmp_path, monkeypatch):
    def too_late(*_):
        raise OutOfTime

    monkeypatch.setattr(Answers, "_why_an_accident", too_late)
    report = answered(tmp_path, monkeypatch, *RAISED)

    assert len(report.choices) == 2
    assert "the budget ran out" in report.summary


@pytest.mark.full
@pytest.mark.parametrize(
    "positions", ["torch.arange(n) + offset", "torch.arange(n).clamp(max=4) + offset"]
)
def test_an_index_out_of_range_is_not_meant(tmp_path, monkeypatch, positions):
    code = "import torch\n\ndef rows(table, n{}):\n    return table[{}]\n"
    test = "import lib, torch\ndef test_it():\n    assert lib.rows(torch.arange(4), 6)[-1] == 3\n"
    files = {"lib.py": code.format("", "torch.arange(n).clamp(max=3)"), "test_it.py": test}
    repo = make_repo(tmp_path, files)
    commit(repo, {"lib.py": code.format(", offset=0", positions)})

    report = repair_with(monkeypatch, repo, Revert(), tests=("test_it",))

    assert report.outcome == "fixed", report.summary
    assert "index out of range" in report.reason
    assert b"+ offset" in report.patch.changes[0].content


@pytest.mark.parametrize(("want", "files"), [("3 * 5", ["fees.py"]), ("15", None)])
@pytest.mark.full
def test_a_reference_is_no_expectation_to_update(tmp_path, monkeypatch, want, files):
    test = "import fees\ndef allclose(a, b): return a == b\ndef test_old():\n"
    test += f"    assert allclose(fees.due(10), {want})\n"
    code = "def due(price):\n    return price + 5\n"
    repo = make_repo(tmp_path, {"fees.py": code, "test_old.py": test})
    commit(repo, {"fees.py": CREDIT})
    undo = Scripted([[swap("fees.py", "- credit", "+ 5 - credit")]], Kind.REVERT, "revert")
    report = repair_with(monkeypatch, repo, undo, tests=TEST)

    assert (report.patch and report.patch.files) == files


@pytest.mark.full
def test_a_slip_that_the_commit_made_twice_is_not_mended_by_half(tmp_path, monkeypatch):
    old = "def due(price):\n    total = abs(price) + 5\n    return total\n"
    new = "def due(price, credit=0):\n    total = price + 5\n    return total - credit\n"
    old, new = (code + code.replace("due", "owed") for code in (old, new))
    repo = make_repo(tmp_path, {"fees.py": old, "test_old.py": OLD.replace("(10)", "(-10)")})
    commit(repo, {"fees.py": new})
    head = "due(price, credit=0):\n    total = "
    undo = Scripted([[swap("fees.py", f"{head}price", f"{head}abs(price)")]], Kind.REVERT, "revert")
    report = repair_with(monkeypatch, repo, undo, tests=TEST)

    assert (report.patch, len(report.choices)) == (None, 1)
