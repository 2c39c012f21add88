import pytest

from fixers.problem import Remark
from fixers.proposal import OPTIONAL, Kind, Widening
from fixers.source import Source
from tests.repos import commit, git, make_repo, project
from tests.workers.repair.scripted import Scripted, check, patched, reasons, repair_with, swap
from tests.workers.verify.judging import read
from workers.git import GitError, Repository
from workers.repair.offer import violations
from workers.ruff import Ruff
from workers.trials.budget import OutOfTime
from workers.verify.compiling import objects_to

SHOP = {
    "shop.py": """
        def total(price, count):
            return price + count


        def label(name):
            return name.title()


        def unused():
            return 1
    """,
    "tests/test_shop.py": """
        from shop import label, total


        def test_total():
            assert total(3, 4) == 12


        def test_label():
            assert label("tea") == "Tea"
    """,
}
TEST = ("tests/test_shop.py::test_total",)
FIX = swap("shop.py", "price + count", "price * count")


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "shop", SHOP)


def test_a_proved_patch_carries_its_evidence(shop, monkeypatch):
    optional = swap("shop.py", "return 1", "return 2", OPTIONAL)
    report = repair_with(monkeypatch, shop, Scripted([[FIX, optional]]), tests=TEST)

    assert (report.outcome, report.verdict) == ("fixed", "needs follow-up"), report
    assert [finding.check for finding in report.findings] == ["no-support"]
    names = [check.name for check in report.checks]
    assert names == ["reproduced", "cured", "unbroken", "replayed", "policy", "exercised", "tidy"]
    assert [run.failed for run in check(report, "reproduced").runs] == [1, 1, 1]
    runs = check(report, "cured").runs
    assert [(run.patched, run.passed) for run in runs] == [(True, 1), (False, 0)] * 3
    assert any(run.cold and run.patched for run in runs)
    assert "shop.py:10" in check(report, "exercised").notes[0]
    assert git(shop, "diff", "--name-only", "HEAD", report.patch.tree) == "shop.py"
    assert git(shop, "status", "--porcelain") == ""
    assert violations(Repository(shop), report.patch) == []


def test_each_bad_patch_is_rejected_with_its_reason(shop, monkeypatch):
    offers = {
        "does not pass": [swap("shop.py", "price + count", "price - count")],
        "does not compile": [swap("shop.py", "price + count", "price *")],
        "`tests/test_shop.py::test_label` now fails": [
            FIX,
            swap("shop.py", "title", "upper", OPTIONAL),
        ],
        "lint finding": [FIX, swap("shop.py", "return 1", "return f'one'", OPTIONAL)],
        "belongs to the tests": [swap("tests/test_shop.py", "== 12", "== 7")],
        "only the test knows": [
            swap("shop.py", "price + count", "price * count if price == 3 else 0")
        ],
        "changes nothing": [swap("shop.py", "price + count", "price + count")],
    }
    report = repair_with(monkeypatch, shop, Scripted(list(offers.values()), Kind.GUESS), tests=TEST)

    assert (report.outcome, report.patch) == ("no_fix", None)
    for expected, rejection in zip(offers, report.rejected, strict=True):
        assert expected in rejection.why


def test_a_patch_that_makes_a_test_vanish_is_rejected(tmp_path, monkeypatch):
    repo = make_repo(
        tmp_path,
        {
            "sizes.py": "SIZES = [1, 2]\n",
            "test_sizes.py": """
                import pytest
                from sizes import SIZES

                @pytest.mark.parametrize("size", SIZES)
                def test_each(size):
                    assert size

                def test_one():
                    assert len(SIZES) == 1
            """,
        },
    )
    fixer = Scripted([[swap("sizes.py", "[1, 2]", "[1]")]])
    report = repair_with(monkeypatch, repo, fixer, tests=("test_one",))
    assert "`test_sizes.py::test_each[2]` no longer runs" in reasons(report)


@pytest.mark.full
def test_a_guess_loses_its_needless_edit_and_is_a_draft(shop, monkeypatch):
    fixer = Scripted([[FIX, swap("shop.py", "return 1", "return 2")]], Kind.GUESS)
    report = repair_with(monkeypatch, shop, fixer, tests=TEST)

    assert report.verdict == "needs follow-up"
    assert b"return 1" in patched(report, "shop.py")


def test_rivals_that_behave_differently_give_no_fix(shop, monkeypatch):
    rival = swap("shop.py", "price + count", "count * (price + 1) - 4")
    report = repair_with(monkeypatch, shop, Scripted([[FIX], [rival]]), tests=TEST)

    assert report.outcome == "no_fix"
    assert "behave differently" in report.summary
    assert [("price * count" in rejection.diff) for rejection in report.rejected] == [True, False]


def widening(*admits):
    return {
        "widening": Widening(path="shop.py", first_line=2, last_line=2, admits=frozenset(admits))
    }


@pytest.mark.full
def test_the_narrower_widening_wins_and_a_guess_has_no_veto(shop, monkeypatch):
    wide = [swap("shop.py", "price + count", "count * price"), widening("a", "b")]
    guess = Scripted([[swap("shop.py", "price + count", "count * (price + 1) - 4")]], Kind.GUESS)
    fixer = Scripted([wide, [FIX, widening("a")]])
    report = repair_with(monkeypatch, shop, fixer, guess, tests=TEST)

    assert b"price * count" in patched(report, "shop.py")
    assert guess.problems == []


@pytest.mark.full
def test_an_undo_vetoes_a_widening_when_the_culprit_changed_the_value(tmp_path, monkeypatch):
    files = {
        "shop.py": "def pay(mode):\n    assert mode in ('cash',)\n    return True\n",
        "till.py": "MODE = 'cash'\n",
        "test_shop.py": "import shop, till\ndef test_pay():\n    assert shop.pay(till.MODE)\n",
    }
    repo = make_repo(tmp_path, files)
    commit(repo, {"till.py": "MODE = 'csah'\n"})
    widen = Scripted([[swap("shop.py", "'cash',", "'cash', 'csah'"), widening("csah")]])
    revert = Scripted([[swap("till.py", "csah", "cash")]], Kind.REVERT, "revert")
    report = repair_with(monkeypatch, repo, widen, revert, tests=("test_shop.py",))

    assert report.patch is None
    assert [choice.patch.files for choice in report.choices] == [["till.py"]]
    assert "symptom" in reasons(report)


@pytest.mark.full
def test_one_failure_behind_another_takes_two_steps(tmp_path, monkeypatch):
    files = {
        "shop.py": b"# caf\xe9\r\n".replace(b"# ", b"# coding: latin-1 ")
        + b"import math\r\n\r\n\r\ndef area(r):\r\n\treturn math.PI * math.square(r)\r\n",
        "test_shop.py": "from shop import area\ndef test_area():\n    assert 12 < area(2) < 13\n",
    }
    repo = make_repo(tmp_path / "café shop", files)
    offers = [[swap("shop.py", "math.PI", "math.pi")], [swap("shop.py", "square(r)", "pow(r, 2)")]]
    report = repair_with(monkeypatch, repo, Scripted(offers, Kind.DRIFT), tests=("test_area",))

    assert len(report.patch.steps) == 2
    expected = files["shop.py"].replace(b"PI", b"pi").replace(b"square(r)", b"pow(r, 2)")
    assert patched(report, "shop.py") == expected
    assert "No other test passes" in " ".join(report.doubts)


@pytest.mark.full
def test_new_lines_follow_the_formatter_and_no_other_line_moves(shop, monkeypatch):
    untidy = (shop / "shop.py").read_text().replace("return 1", "return  1")
    commit(shop, {"pyproject.toml": "[tool.black]\n", "shop.py": untidy})
    fixer = Scripted([[swap("shop.py", "price + count", "(price*count)")]])
    report = repair_with(monkeypatch, shop, fixer, tests=TEST)

    assert patched(report, "shop.py").decode() == untidy.replace("price + count", "price * count")


def test_tests_that_the_patch_makes_collectable_are_run_and_named(tmp_path, monkeypatch):
    files = {
        "shop.py": "from os import seperator\n",
        "test_a.py": "import shop\ndef test_a():\n    assert shop.seperator\n",
        "test_b.py": "import shop\ndef test_ok(): ...\ndef test_red():\n    assert not shop\n",
    }
    fixer = Scripted([[swap("shop.py", "import seperator", "import sep as seperator")]])
    report = repair_with(monkeypatch, make_repo(tmp_path, files), fixer, tests=("test_a.py",))

    assert report.outcome == "fixed"
    assert "test_b.py::test_red" in check(report, "unbroken").notes[0]


@pytest.mark.full
def test_half_a_fix_of_the_named_file_is_no_fix(tmp_path, monkeypatch):
    files = {
        "shop.py": "from os import seperator\ndef join():\n    return seperator.gone\n",
        "test_a.py": "import shop\ndef test_a(): ...\ndef test_b():\n    assert shop.join()\n",
    }
    fixer = Scripted([[swap("shop.py", "import seperator", "import sep as seperator")]])
    report = repair_with(monkeypatch, make_repo(tmp_path, files), fixer, tests=("test_a.py",))

    assert report.outcome == "no_fix"
    assert [(cause.tests, cause.outcome) for cause in report.causes] == [
        (("test_a.py",), "fixed"),
        (("test_a.py::test_b",), "no_fix"),
    ]
    assert (report.patch, report.partial.patch.files) == (None, ["shop.py"])


@pytest.mark.full
def test_only_the_bugs_waivers_whose_tests_pass_are_removed(shop, monkeypatch):
    lines = [
        "tests/test_shop.py::test_total SKIP (https://nvbugs/11)\n",
        "tests/test_more.py::test_red SKIP (https://nvbugs/11)\n",
        "full:B200/tests/test_shop.py::test_label SKIP (https://nvbugs/11)\n",
        "tests/test_shop.py::test_label SKIP (https://nvbugs/22)\n",
    ]
    conftest = """
        import pathlib, pytest
        def pytest_runtest_setup(item):
            waived = pathlib.Path(__file__).with_name("waives.txt").read_text()
            if f"\\n{item.nodeid} " in "\\n" + waived:
                pytest.skip("waived")
    """
    red = "def test_red():\n    assert False\n"
    commit(
        shop,
        {
            "tests/waives.txt": "".join(lines),
            "tests/conftest.py": conftest,
            "tests/test_more.py": red,
        },
    )
    report = repair_with(monkeypatch, shop, Scripted([[FIX]]), bug="11")

    assert patched(report, "tests/waives.txt").decode() == "".join(lines[1:])
    assert [ruling.removed for ruling in report.waivers] == [True, False, False, False]
    for ruling, why in zip(report.waivers[1:], ("still fails", "B200", "bug 22"), strict=True):
        assert why in ruling.why
    assert violations(Repository(shop), report.patch) == []


@pytest.mark.full
def test_a_patch_is_carried_to_a_newer_base_and_proved_again(shop, monkeypatch):
    first = repair_with(monkeypatch, shop, Scripted([[FIX]]), tests=TEST)
    text = (shop / "shop.py").read_text()
    head = commit(shop, {"shop.py": f'"""A shop."""\n\n\n{text}'})
    moved = repair_with(
        monkeypatch, shop, tests=TEST, patch=first.patch, on=project(shop, gpu="H100")
    )
    commit(shop, {"shop.py": text.replace("price + count", "count + price")})
    conflicting = repair_with(monkeypatch, shop, tests=TEST, patch=first.patch)

    assert moved.patch.base == head
    assert patched(moved, "shop.py").startswith(b'"""A shop."""')
    assert "not verified on H100" in moved.doubts[-1]
    assert "conflicts" in reasons(conflicting)


def test_a_remark_needs_a_proof_and_a_test_that_runs_the_function(shop, monkeypatch):
    proof = {"proof": "It is the same."}
    offers = [
        [swap("shop.py", "name.title()", "str.title(name)")],
        [swap("shop.py", "return 1", "return +1"), proof],
        [swap("shop.py", "name.title()", "name[:].title()"), proof],
    ]
    remark = Remark(text="Tidy this.", path="shop.py", line=6)
    report = repair_with(monkeypatch, shop, Scripted(offers), remark=remark)

    assert b"name[:]" in patched(report, "shop.py")
    assert "nothing proves" in report.rejected[0].why
    assert "No test executes the function" in report.rejected[1].why


def test_a_fixer_that_crashes_costs_only_its_own_proposals(shop, monkeypatch):
    broken = Scripted([[swap("nowhere.py", "a", "b")]], name="broken")
    report = repair_with(monkeypatch, shop, broken, Scripted([[FIX]]), tests=TEST)

    assert report.outcome == "fixed"
    assert "crashed" in reasons(report)


UNCOLLECTABLE = "from os import seperator\ndef join():\n    return seperator\n"
WRONG_IMPORT = swap("shop.py", "import seperator", "import pathsep as seperator")


def test_a_test_that_rests_on_a_changed_import_is_not_excused(tmp_path, monkeypatch):
    test = "import shop\ndef test_a(): ...\ndef test_b():\n    assert shop.join() == '/'\n"
    repo = make_repo(tmp_path, {"shop.py": UNCOLLECTABLE, "test_a.py": test})
    report = repair_with(monkeypatch, repo, Scripted([[WRONG_IMPORT]]), tests=("test_a.py",))

    assert (report.outcome, report.partial) == ("no_fix", None)


def test_a_named_test_that_is_only_skipped_now_is_a_doubt(tmp_path, monkeypatch):
    test = "import pytest, shop\ndef test_a(): ...\ndef test_b():\n    pytest.skip()\n"
    repo = make_repo(tmp_path, {"shop.py": UNCOLLECTABLE, "test_a.py": test})
    names = ("test_a.py::test_a", "test_b", "test_gone")
    report = repair_with(monkeypatch, repo, Scripted([[WRONG_IMPORT]]), tests=names)

    assert report.doubts == (
        "Skipped with the patch, so not shown to be cured: `test_a.py::test_b`.",
    )
    assert "no committed test matches: `test_gone`" in report.notes[0]


def test_a_suite_that_fails_the_cured_test_or_lacks_a_required_one_is_a_doubt(shop, monkeypatch):
    commit(shop, {"tests/test_a.py": "import shop\ndef test_a():\n    shop.total = None\n"})
    commit(
        shop,
        {"tests/test_shop.py": "import shop\ndef test_total():\n    assert shop.total(3, 4) > 7\n"},
    )
    options = {"required": ("tests/test_a.py", *TEST, "tests/test_a.py::test_gone")}
    report = repair_with(monkeypatch, shop, Scripted([[FIX]]), tests=TEST, options=options)

    relapse, absence = report.doubts
    assert "pass alone" in relapse
    assert "test_gone" in absence


def test_a_text_that_one_rank_is_refused_is_open_to_the_next(tmp_path, monkeypatch):
    files = {
        "shop.py": "def pay(mode):\n    assert mode == 'card'\n    return True\n",
        "test_shop.py": "import shop\ndef test_pay():\n    assert shop.pay('cash')\n",
    }
    offer = [swap("shop.py", "    assert mode == 'card'\n", "")]
    fixers = Scripted([offer]), Scripted([offer], Kind.REVERT, "revert")
    report = repair_with(monkeypatch, make_repo(tmp_path, files), *fixers, tests=("test_pay",))

    assert report.patch.fixers == ["revert"]
    assert "loses a check" in reasons(report)


def test_a_file_that_never_compiles_is_not_said_to():
    broken = "a = {}\nmore syntax than this Python knows\n"
    (found,) = read({"new.py": broken.format(1)}, {"new.py": broken.format(2)})
    assert "cannot be checked" in found.text


def test_a_ruff_that_is_set_only_to_fix_still_gives_findings():
    source = Source.of({"ruff.toml": "fix-only = true\n", "a.py": "import os\n"})
    assert [code for code, _ in Ruff(source, "a.py").findings("import os\n")] == ["F401"]


def test_an_edit_of_syntax_counts_once_its_file_is_imported(tmp_path, monkeypatch):
    files = {
        "shop.py": "def unused(items):\n    return sorted(x for x in items, key=len)\n",
        "test_a.py": "import shop\ndef test_a(): ...\n",
    }
    fixer = Scripted([[swap("shop.py", "x for x in items", "(x for x in items)")]], Kind.DRIFT)
    report = repair_with(monkeypatch, make_repo(tmp_path, files), fixer, tests=("test_a.py",))

    assert "compile the change" in check(report, "exercised").summary


def test_the_compiler_objects_only_to_the_statement_that_it_warns_of():
    file = Source.of({"a.py": "def f(a):\n    a += 1\n    return a is 1\n"})["a.py"]
    assert [objects_to(file, line) for line in (2, 3)] == [False, True]


class Dawdler(Scripted):
    def propose(self, problem, source, lab):
        raise OutOfTime


def test_a_patch_whose_rivals_were_not_all_tried_is_a_draft(shop, monkeypatch):
    report = repair_with(monkeypatch, shop, Scripted([[FIX]]), Dawdler([]), tests=TEST)
    assert report.doubts[-1] == "The budget ran out before every rival of this patch was tried."


class OnAFullDisk(Scripted):
    def propose(self, problem, source, lab):
        raise GitError("No space left on device")


def test_a_fault_of_git_under_a_fixer_is_no_verdict_on_the_ticket(shop, monkeypatch):
    with pytest.raises(GitError):
        repair_with(monkeypatch, shop, OnAFullDisk([]), tests=TEST)


def test_an_orphaned_import_stays_if_another_module_takes_it_from_there(tmp_path, monkeypatch):
    files = {
        "shop.py": "from math import ceil\nfrom os import sep\n\nLABEL = ceil(1.5) * sep\n",
        "till.py": "import shop as store\n\n\ndef whole(x):\n    return store.ceil(x)\n",
        "test_shop.py": "import shop\ndef test_it(): assert not shop.LABEL\n",
    }
    fixer = Scripted([[swap("shop.py", "ceil(1.5) * sep", '""')]])
    report = repair_with(monkeypatch, make_repo(tmp_path, files), fixer, tests=("test_it",))

    assert patched(report, "shop.py") == b'from math import ceil  # noqa: F401\n\nLABEL = ""\n'
