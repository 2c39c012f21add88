import pytest

from fixers.errors import BadInput
from fixers.problem import Remark
from fixers.proposal import Kind
from fixers.source import Source
from tests.repos import commit, make_repo
from tests.workers.repair.scripted import Scripted, check, patched, repair_with, swap
from workers.trials.selection import locate

TREE = Source.of(
    {
        "pkg/core.py": "def test_like(): ...\n",
        "tests/unit/conftest.py": "",
        "tests/unit/test_core.py": "class TestCore:\n    def test_add(self): ...\n",
    }
)
CORE = "tests/unit/test_core.py"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"{CORE}::TestCore::test_add[a/b.c::d]", [f"{CORE}::TestCore::test_add[a/b.c::d]"]),
        ("unit/test_core.py::TestCore", [f"{CORE}::TestCore"]),
        (f"/ci/work/repo/{CORE}", [CORE]),
        ("./tests/unit/", ["tests/unit"]),
        ("tests\\unit\\test_core.py", [CORE]),
        ("tests/unit/conftest.py", ["tests/unit"]),
        ("tests.unit.test_core.TestCore.test_add", [f"{CORE}::TestCore::test_add"]),
        ("unit.test_core.TestCore::test_add", [f"{CORE}::TestCore::test_add"]),
        ("test_add[1]", [f"{CORE}::test_add[1]"]),
        ("TestCore.test_add", [f"{CORE}::TestCore::test_add"]),
        ("test_like", []),
        ("tests/test_gone.py::test_add", []),
    ],
)
def test_loose_names_are_located(name, expected):
    assert locate([name], TREE).get(name, []) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tests": ("--pdb",)}, "not a test id"),
        ({"tests": ("test_nowhere",)}, "No committed test matches"),
        ({"tests": ("test_a.py::test_b",)}, "No committed test matches"),
        ({"remark": Remark(text="It is all very slow")}, "no test and no place"),
    ],
)
def test_a_request_that_names_nothing_is_bad_input(tmp_path, monkeypatch, fields, message):
    repo = make_repo(tmp_path, {"test_a.py": "def test_a():\n    assert True\n"})
    with pytest.raises(BadInput, match=message):
        repair_with(monkeypatch, repo, **fields)


def outcome_of(tmp_path, monkeypatch, test, files=None, **fields):
    repo = make_repo(tmp_path / "repo", {"test_it.py": test, **(files or {})})
    fixer = Scripted([])
    return repair_with(monkeypatch, repo, fixer, **{"tests": ("test_it",), **fields}), fixer


@pytest.mark.parametrize(
    ("body", "way_out"),
    [
        ("import not_installed_anywhere", "Install it"),
        ("import inner", "--pythonpath packages"),
        ("open('/models/small/config.json')", "mount it"),
        ("import os; os.environ['MODELS_HOME']", "Set the variable"),
        ("raise RuntimeError('No CUDA GPUs are available')", "GPUs"),
        ("import pytest; pytest.skip('needs 8 GPUs')", "needs 8 GPUs"),
    ],
)
def test_what_the_machine_lacks_is_not_patched(tmp_path, monkeypatch, body, way_out):
    test = f"def test_it():\n    {body}\n"
    report, fixer = outcome_of(tmp_path, monkeypatch, test, {"packages/inner/__init__.py": ""})

    assert report.outcome == "environment"
    assert way_out in report.summary
    assert fixer.problems == []


def test_a_file_that_the_code_failed_to_write_is_the_codes_fault(tmp_path, monkeypatch):
    test = "def test_it(tmp_path):\n    (tmp_path / 'out.txt').read_text()\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test)

    assert report.outcome == "no_fix"
    assert report.suspects[0].code == "(tmp_path / 'out.txt').read_text()"


def test_a_passing_test_is_not_reproduced(tmp_path, monkeypatch):
    test = "class TestIt:\n    def test_it(self):\n        assert True\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test, options={"runs": 4})

    assert report.outcome == "not_reproduced"
    assert "passed 4 of 4 runs" in report.summary
    assert "20% if it comes one time in 3" in report.summary
    assert report.tests == ("test_it.py::TestIt::test_it",)


def test_another_error_than_the_tickets_is_not_reproduced(tmp_path, monkeypatch):
    test = "def test_it():\n    raise ValueError('the cache is full')\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test, error="ValueError: unknown draft mode")

    assert report.outcome == "not_reproduced"
    assert "the cache is full" in report.summary


DICE = "import random\n\n\ndef test_it():\n    assert random.random() < 0.5\n"


@pytest.mark.full
def test_a_flaky_test_gets_its_rate_its_seeds_and_its_spread(tmp_path, monkeypatch):
    report, fixer = outcome_of(tmp_path, monkeypatch, DICE, options={"budget": 100})

    assert (report.outcome, fixer.problems) == ("flaky", [])
    spread, seeds = (exhibit.text for exhibit in report.measurements)
    assert "at most 0.5" in spread
    assert "this is noise" in spread
    assert "Failing seeds" in seeds
    assert "unseeded random numbers" in report.summary


@pytest.mark.full
def test_seeding_is_a_draft_that_gives_the_hidden_rate(tmp_path, monkeypatch):
    options = {"budget": 100, "seed_flaky_tests": True}
    report, _ = outcome_of(tmp_path, monkeypatch, DICE, options=options)

    assert report.verdict == "needs follow-up"
    assert b"    random.seed(" in patched(report, "test_it.py")
    assert "%" in report.doubts[0]


@pytest.mark.full
def test_a_test_that_depends_on_the_order_of_a_set_is_flaky(tmp_path, monkeypatch):
    test = "def test_it():\n    assert next(iter({'draft', 'target'})) == 'draft'\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test)
    assert report.outcome == "flaky"
    assert "PYTHONHASHSEED" in report.summary


@pytest.mark.full
def test_a_test_that_depends_on_torchs_generator_is_flaky(tmp_path, monkeypatch):
    test = "import torch\n\n\ndef test_it():\n    assert torch.rand(1).item() < 0.5\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test)
    assert report.outcome == "flaky"


@pytest.mark.full
def test_a_test_that_passes_alone_is_tried_after_its_predecessors(tmp_path, monkeypatch):
    test = """
        import os
        def test_first(): pass
        def test_leaks(): os.environ["LEAK"] = "1"
        def test_third(): pass
        def test_it(): assert "LEAK" not in set(os.environ)
    """
    report, _ = outcome_of(tmp_path, monkeypatch, test, options={"budget": 60})

    assert report.outcome == "flaky"
    assert "only after `test_it.py::test_leaks`." in check(report, "reproduced").summary
    assert '`os.environ["LEAK"]` behind, at `test_it.py:3`' in report.summary
    assert [choice.intent for choice in report.choices] == ["restore"]


COUNTER = {
    "counter.py": "def steps():\n    return 1\n",
    "test_it.py": "from counter import steps\n\n\ndef test_it():\n    assert steps() == 2\n",
}


def test_a_slow_test_is_repeated_less_and_not_bisected(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, COUNTER)
    commit(repo, {"README": "A counter."})
    fixer = Scripted([[swap("counter.py", "1", "2")]])
    report = repair_with(
        monkeypatch,
        repo,
        fixer,
        tests=("test_it",),
        error="AssertionError",
        options={"slow_after": 0.001},
    )

    assert len(check(report, "reproduced").runs) == 1
    assert "counts as one more failure" in check(report, "reproduced").summary
    assert len(check(report, "cured").runs) == 2
    assert "bisect_slow_tests" in report.notes[0]


@pytest.mark.full
def test_a_hang_is_a_failure_that_a_patch_can_cure(tmp_path, monkeypatch):
    hanging = {
        **COUNTER,
        "counter.py": "import time\n\n\ndef steps():\n    time.sleep(999)\n    return 2\n",
    }
    repo = make_repo(tmp_path, hanging)
    fixer = Scripted([[swap("counter.py", "999", "0")]], Kind.GUESS)
    report = repair_with(monkeypatch, repo, fixer, tests=("test_it",), options={"budget": 80})

    assert report.failure.phase == "timeout"
    assert report.failure.frames[0].function == "steps"
    assert report.outcome == "fixed"
    assert "Taken to hang" in report.notes[0]


def test_a_spent_budget_is_no_fix_and_says_so(tmp_path, monkeypatch):
    test = "import time\ndef test_it():\n    time.sleep(999)\n"
    report, _ = outcome_of(tmp_path, monkeypatch, test, options={"budget": 3})

    assert report.outcome == "no_fix"
    assert "budget" in report.summary


def test_a_slow_test_that_ran_once_is_not_said_to_need_its_predecessors(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"test_it.py": "def test_a(): ...\ndef test_b():\n    assert 0\n"})
    fields = {"error": "AssertionError", "options": {"slow_after": 0.001}}
    report = repair_with(monkeypatch, repo, tests=("test_it.py",), **fields)

    assert report.outcome == "no_fix"
    assert "only after" not in check(report, "reproduced").summary
