import subprocess

import pytest

from fixers.errors import BadInput
from tests.workers.runner.conftest import PYTHON, assert_passed, run_in, statuses

SUITE = {
    "tests/test_a.py": """
        import pytest

        def test_one(): pass
        def test_one_more(): pass

        @pytest.mark.parametrize("text", ["a::b/c", "x y"])
        def test_many(text): pass

        class TestGroup:
            def test_member(self): pass
    """,
    "tests/deep/test_b.py": "def test_two(): pass",
}
A = "tests/test_a.py"
MANY = [f"{A}::test_many[a::b/c]", f"{A}::test_many[x y]"]
TWO = "tests/deep/test_b.py::test_two"


@pytest.mark.parametrize(
    ("asked", "ran"),
    [
        (["./tests/deep/"], [TWO]),
        ([f"{A}::test_one"], [f"{A}::test_one"]),
        ([f"{A}::test_many"], MANY),
        ([MANY[1], TWO, MANY[0], TWO], [MANY[1], TWO, MANY[0]]),
        ([f"{A}::TestGroup"], [f"{A}::TestGroup::test_member"]),
    ],
)
def test_ids_select_tests_in_the_order_given(run, asked, ran):
    done = run(SUITE, *asked)
    assert [result.test for result in done.results] == ran == list(done.collected)
    assert done.unmatched == ()


def test_unknown_ids_do_not_stop_the_rest(run):
    unknown = ("gone.py::test_x", f"{A}::test_on", "README", "../outside.py", "/etc/passwd")
    done = run(SUITE, *unknown, TWO)
    assert statuses(done) == {TWO: "passed"}
    assert done.unmatched == unknown


def test_only_unknown_ids_run_nothing(run):
    done = run(SUITE, "gone.py")
    assert (done.results, done.unmatched) == ((), ("gone.py",))


def test_an_id_is_never_an_option(run):
    with pytest.raises(BadInput, match="cannot start with"):
        run(SUITE, "--pdb")


def test_no_ids_mean_the_default_selection(run):
    done = run({**SUITE, "pytest.ini": "[pytest]\ntestpaths = tests/deep"})
    assert statuses(done) == {TWO: "passed"}


def test_arguments_select_and_collecting_runs_nothing(run):
    done = run(SUITE, args=("tests", "-k", "many"), collect_only=True)
    assert (list(done.collected), done.results) == (MANY, ())


def test_thousands_of_ids(run):
    source = "import pytest\n@pytest.mark.parametrize('n', range(3000))\ndef test_n(n): pass"
    ids = [f"test_n.py::test_n[{n}]" for n in range(2999, 0, -1)]
    assert list(run({"test_n.py": source}, *ids, collect_only=True).collected) == ids


def test_ids_start_at_the_repository_whatever_the_rootdir(run):
    assert statuses(run({**SUITE, "tests/deep/pytest.ini": "[pytest]"}, TWO)) == {TWO: "passed"}


@pytest.mark.parametrize(
    ("source", "kind"), [("import absent", "ModuleNotFoundError"), ("def f(:", "SyntaxError")]
)
def test_a_file_that_cannot_be_collected_is_one_failure(run, source, kind):
    done = run({**SUITE, "tests/test_bad.py": source}, "tests/test_bad.py::test_x", TWO)
    assert statuses(done) == {"tests/test_bad.py": "failed", TWO: "passed"}
    (failure,) = done.failures
    assert (failure.phase, failure.cause.type, done.unmatched) == ("collect", kind, ())
    assert (failure.frames[0].path, failure.frames[0].line) == ("tests/test_bad.py", 1)


@pytest.mark.parametrize("asked", [(TWO, f"{A}::test_one"), ("tests",), ()])
def test_a_broken_conftest_stops_only_its_own_folder(run, asked):
    done = run({**SUITE, "tests/deep/conftest.py": "raise TypeError('no')"}, *asked)
    (failure,) = done.failures
    assert (failure.test, failure.phase) == ("tests/deep/conftest.py", "collect")
    assert failure.headline == "TypeError: no"
    assert (statuses(done)[f"{A}::test_one"], done.unmatched) == ("passed", ())


def test_a_skipped_file_is_not_unmatched(run):
    done = run({"test_s.py": "import pytest\npytest.importorskip('absent')"}, "test_s.py::test_x")
    assert (statuses(done), done.unmatched) == ({"test_s.py": "skipped"}, ())
    assert "absent" in done.results[0].reason


TWO_FAILURES = {"test_f.py": "def test_a(): assert 0\ndef test_b(): assert 0\ndef test_c(): pass"}


@pytest.mark.parametrize(
    "addopts",
    ["-x", "--maxfail=1 --lf --sw --pdb", "-n 2 --dist loadfile", "--cov=. --cov-fail-under=100"],
)
def test_addopts_do_not_distort_a_run(run, addopts):
    done = run({**TWO_FAILURES, "pytest.ini": f"[pytest]\naddopts = {addopts}"}, trace=True)
    assert list(statuses(done).values()) == ["failed", "failed", "passed"]
    assert done.results[2].executed == {"test_f.py": (3,)}


def test_fail_fast(run):
    assert list(statuses(run(TWO_FAILURES, fail_fast=True))) == ["test_f.py::test_a"]


def test_options_of_an_absent_plugin_are_dropped_with_a_note(open_runner):
    settings = """
        [pytest]
        addopts = --strict-config -p absent --html report.html --fancy=1 -k "test_c"
        required_plugins = pytest-absent
        absent_setting = 1
    """
    runner = open_runner({**TWO_FAILURES, "pytest.ini": settings})
    assert statuses(run_in(runner)) == {"test_f.py::test_c": "passed"}
    notes = " ".join(runner.environment.notes)
    assert "-p absent" in notes and "--html report.html --fancy=1" in notes


def test_settings_that_pytest_refuses_give_its_own_message(run):
    (failure,) = run({**TWO_FAILURES, "setup.cfg": "[pytest]\naddopts = -q\n"}).failures
    assert "change to [tool:pytest]" in failure.headline


def test_an_unknown_argument_of_ours_is_an_obstacle(run):
    assert "--no-such" in run(SUITE, args=("--no-such",)).obstacle


def test_settings_by_path_and_a_command_that_repeats_the_run(open_runner):
    files = {
        "src/lib.py": "",
        "tests/conftest.py": "def pytest_addoption(parser): parser.addoption('--size')",
        "tests/test_plain.py": "import os, lib\ndef test_it(): assert 'MODE' not in os.environ",
        "tests/it's odd/test_own.py": """
            import os, lib
            def test_it(request):
                assert os.environ["MODE"] == "a b" and os.getcwd().endswith("/tests")
                assert request.config.getoption("size") == "3"
        """,
    }
    rule = {"path": "tests/it's odd", "cwd": "tests", "args": ["--size=3"], "env": {"MODE": "a b"}}
    runner = open_runner(files, paths=[rule])
    for whole in (run_in(runner, None, "tests"), run_in(runner)):
        assert_passed(whole)
        assert len(whole.results) == 2
    line = run_in(runner, None, "tests/it's odd/test_own.py").command
    path = {"PATH": PYTHON.rpartition("/")[0]}
    assert subprocess.run(line, shell=True, cwd=runner.repository.path, env=path).returncode == 0


def test_tests_for_several_machines_are_declined(open_runner):
    runner = open_runner(SUITE, paths=[{"path": "tests/deep", "nodes": 2}])
    assert "need 2 machines" in run_in(runner, None, TWO).obstacle
