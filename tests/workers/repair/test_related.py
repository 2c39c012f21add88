import pytest

from fixers.source import Source
from tests.repos import make_repo, project
from tests.workers.repair.scripted import Scripted, check, repair_with, swap
from workers.runner.options import PathOptions, RunnerOptions
from workers.trials import related
from workers.trials.import_graph import ImportGraph
from workers.trials.related import Related

TEST = "\ndef test_it(): ...\n"


def test_tests_are_related_through_imports_scripts_and_fixtures_nearest_first():
    source = Source.of(
        {
            "a/__init__.py": "",
            "a/core.py": "",
            "a/user.py": "from . import (\n    other,\n    core,\n)\n",
            "b/__init__.py": "",
            "b/core.py": "",
            "tools/launch.py": "import a.user\n",
            "tests/test_far.py": f"run(['python', 'tools/launch.py']){TEST}",
            "tests/test_near.py": f"from a.core import thing{TEST}",
            "tests/test_mixed.py": "import a.core\nclass TestIt(Mixin): ...\n",
            "tests/test_other.py": f"from b.core import thing{TEST}",
            "tests/deep/conftest.py": "from a import core\n",
            "tests/deep/test_fixture.py": TEST,
            "tests/plugged/conftest.py": "pytest_plugins = [\n    'a.user',\n]\n",
            "tests/plugged/test_plugin.py": TEST,
        }
    )
    assert ImportGraph(source).tests_reaching(["a/core.py"]) == [
        "tests/test_mixed.py",
        "tests/test_near.py",
        "tests/deep/test_fixture.py",
        "tests/plugged/test_plugin.py",
        "tests/test_far.py",
    ]


FILES = {
    "counter.py": "STEPS = 1\n",
    "test_a.py": "import counter\ndef test_it(): assert counter.STEPS == 2\ndef test_ok(): ...\n",
    "test_b.py": "import counter, time\ndef test_slow():\n    time.sleep(999)\n",
}
FIXER = Scripted([[swap("counter.py", "1", "2")]])


@pytest.mark.full
def test_related_tests_that_do_not_fit_the_budget_are_named(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, FILES)
    report = repair_with(monkeypatch, repo, FIXER, tests=("test_it",), options={"budget": 40})

    assert report.verdict == "needs follow-up", report
    assert "test_b.py" in report.doubts[0]
    assert "1 test passed before" in check(report, "unbroken").summary


@pytest.mark.full
def test_a_suite_that_runs_out_of_time_counts_as_far_as_it_got(tmp_path, monkeypatch):
    monkeypatch.setattr(Related, "_limit", lambda self: 4)
    monkeypatch.setattr(related, "_SHARE_FOR_WHOLE_SUITE", 0)
    slow = FILES["test_b.py"].replace("def test_slow", "def test_quick(): ...\ndef test_slow")
    repo = make_repo(tmp_path, {**FILES, "test_b.py": slow, "test_c.py": f"import counter{TEST}"})
    report = repair_with(monkeypatch, repo, FIXER, tests=("test_a.py::test_it",))

    assert report.doubts == (
        "Related tests did not fit the time budget or this machine: `test_b.py`, `test_c.py`.",
    )
    assert "2 tests passed before" in check(report, "unbroken").summary


@pytest.mark.full
def test_a_break_in_the_file_that_ran_out_of_time_still_rejects(tmp_path, monkeypatch):
    monkeypatch.setattr(Related, "_limit", lambda self: 4)
    monkeypatch.setattr(related, "_SHARE_FOR_WHOLE_SUITE", 0)
    broken = "def test_one(): assert counter.STEPS == 1\ndef test_slow"
    files = {**FILES, "test_b.py": FILES["test_b.py"].replace("def test_slow", broken)}
    repo = make_repo(tmp_path, files)
    report = repair_with(monkeypatch, repo, FIXER, tests=("test_a.py::test_it",))

    assert report.outcome == "no_fix"
    assert "test_b.py::test_one" in report.rejected[0].why


@pytest.mark.full
def test_a_related_test_that_needs_more_machines_makes_a_draft(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, FILES)
    on = project(repo, options=RunnerOptions(paths=[PathOptions(path="test_b.py", nodes=2)]))
    report = repair_with(monkeypatch, repo, FIXER, tests=("test_it",), on=on)

    assert report.verdict == "needs follow-up", report
    assert "this machine: `test_b.py`" in report.doubts[0]


def test_required_tests_stand_for_the_suite(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, FILES)
    options = {"required": ("test_a.py",)}
    report = repair_with(monkeypatch, repo, FIXER, tests=("test_it",), options=options)

    assert [finding.check for finding in report.findings] == ["no-support"]
    assert "the required tests" in check(report, "unbroken").summary


@pytest.mark.parametrize("path", ["tests/test__init__.py", "tests/test_conftest.py"])
def test_a_test_file_whose_name_only_ends_like_a_special_one_is_related(path):
    source = Source.of({"core.py": "", path: f"import core{TEST}"})
    assert ImportGraph(source).tests_reaching(["core.py"]) == [path]
