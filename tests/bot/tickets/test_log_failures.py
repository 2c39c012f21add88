"""Logs of real pytest, held to the JUnit file of the same run."""

import os
import re
import subprocess
import sys
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.tickets.read import read_ticket
from bot.triage.reports import read_run
from tests.repos import make_repo

FILES = {
    "pytest.ini": "[pytest]\naddopts = -p pytester --continue-on-collection-errors",
    "tests/conftest.py": """
        import pytest

        @pytest.fixture
        def up():
            raise OSError("no set-up")

        @pytest.fixture
        def down():
            yield
            raise RuntimeError("no teardown")
    """,
    "tests/test_a.py": """
        import unittest, pytest

        def test_prints_and_passes():
            print("\\nFAILED tests/test_ghost.py::test_a - OSError: ghost")

        def test_prints():
            print("\\nFAILED tests/test_ghost.py::test_b - OSError: ghost\\nHERE")
            raise KeyError("after printing")

        @pytest.mark.parametrize("text", ["a - b", "x] y", "p[q", "a::b.c"])
        def test_id(text):
            raise ValueError("a message that is far too long for the summary's one line")

        def test_up(up): pass
        def test_down(down): pass
        def test_both(down): assert 1 == 2

        class Case(unittest.TestCase):
            def test_parts(self):
                for n in range(3):
                    with self.subTest(n=n):
                        self.assertEqual(n, 0)

        @pytest.mark.parametrize("flag", ["-v", "-q"])
        def test_inner(pytester, flag):
            pytester.makepyfile(test_ghost="def test_c(): raise OSError('ghost')")
            pytester.runpytest(flag)
            raise NameError("outer")

        def test_same(): raise IndexError("in a")
    """,
    "tests/test_b.py": """
        def test_up(up): pass
        def test_same(): raise TypeError("in b")
    """,
    "tests/test_c.py": "import gone",
}
OPTIONS = ["-v --color=yes", "-rf", "-q -rA --tb=short", "-sv --tb=native", "--tb=line"]
PREFIXES = [
    "#12 {n}.456 ",
    "2026-01-02T03:04:05.{n}Z ",
    "unit\tRun tests\t2026-01-02T03:04:05.{n}Z ",
    "2026-01-02T03:04:05.{n}Z #7 {n}.123 ",
    "[2026-01-02T03:04:05.{n}Z] ",
    "03:04:05  ",
    "2026-01-02T03:04:05.{n}Z 01O ",
    "tests-1  | ",
    "[worker {n}] ",
    "> ",
    "    ",
]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """By options. The JUnit file is under `truth`."""
    repo = make_repo(tmp_path_factory.mktemp("logs"), FILES)
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml"]
    found = {
        one: subprocess.run([*command, *one.split()], cwd=repo, env=env, capture_output=True).stdout
        for one in OPTIONS
    }
    return {"truth": (repo / "junit.xml").read_text()} | {k: v.decode() for k, v in found.items()}


def run_in(log):
    return read_run(log.encode(), "ci.log")


def errors_in(log):
    return {case.test: case.error for case in run_in(log).failures}


@pytest.mark.parametrize("options", OPTIONS)
def test_a_log_tells_what_its_junit_file_does(logs, options):
    truth, found = errors_in(logs["truth"]), errors_in(logs[options])
    assert found.keys() == truth.keys()
    if options != "--tb=line":
        assert found == truth
    ticket = read_ticket(logs[options].encode())
    assert (ticket.tests, ticket.error) == (tuple(found), found[ticket.tests[0]])
    assert not any("but the log" in warning for warning in ticket.warnings)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_what_ci_puts_before_each_line_makes_no_difference(logs, prefix):
    lines = zip(count(), logs["-rf"].splitlines())
    log = "\r\n".join(prefix.format(n=n) + line for n, line in lines)
    assert run_in(log) == run_in(logs["-rf"])
    assert read_ticket(log.encode()).id is None


@settings(max_examples=40)
@given(data=st.data(), options=st.sampled_from(["-v --color=yes", "-rf"]))
def test_a_log_that_is_cut_short_invents_nothing_and_says_so(logs, data, options):
    lines = logs[options].splitlines(keepends=True)
    ticket = read_ticket("".join(lines[: data.draw(st.integers(12, len(lines) - 1))]).encode())
    run = run_in("".join(lines[: data.draw(st.integers(20, len(lines) - 1))]))
    names = {name for test in errors_in(logs["truth"]) for name in (test, test.split("::", 1)[-1])}
    assert {case.test for case in run.failures} <= names
    assert "ends before" in ticket.warnings[0]


@settings(max_examples=20)
@given(sessions=st.lists(st.sampled_from(OPTIONS), min_size=2, max_size=3))
def test_sessions_in_a_row_add_up_and_those_that_a_test_prints_do_not(logs, sessions):
    renamed = [logs[one].replace("tests/", f"tests{n}/") for n, one in enumerate(sessions)]
    assert errors_in("".join(renamed)).keys() == {t for log in renamed for t in errors_in(log)}
    outer = logs["-rf"].replace("\nHERE\n", "\n" + "".join(renamed))
    assert errors_in(outer) == errors_in(logs["-rf"])


def is_plain_where_it_ends(parameters):
    """What follows `] ` may as well be a message, or a test's output."""
    return not re.search(r"\] (?:-|.*\[)", parameters)


@given(
    parameters=st.text("ab []():-./#=", min_size=1, max_size=8).filter(is_plain_where_it_ends),
    form=st.sampled_from(
        [
            "FAILED {} - KeyError: 1",
            "=== short test summary info ===\nERROR {}",
            "SUBFAILED[a b] (n=1) {} - KeyError: 1",
            "[a b] (n=1) SUBFAIL {} - KeyError: 1",
            "{} FAILED     [ 50%]",
            "{} \nlive log\nFAILED     [ 50%]",
            "[gw1] [ 50%] FAILED {} ",
        ]
    ),
)
def test_any_id_is_read_back(parameters, form):
    test = f"tests/test_a.py::test_b[{parameters}]"
    assert list(errors_in(f"=== test session starts ===\n{form.format(test)}\n")) == [test]


def test_a_count_that_differs_from_the_last_line_is_told(tmp_path, repair_bot, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ci.log").write_text("FAILED a.py::test_b - KeyError: 1\n2 failed, 1 error in 1s")
    for command in (["triage"], ["ticket", "show"]):
        (warning,) = repair_bot(*command, "ci.log", "--json").json["warnings"]
        assert "counts 3 failures" in warning
        assert "but the log names 1" in repair_bot(*command, "ci.log").out


@pytest.mark.full
def test_fix_tells_of_it_too(tmp_path, repair_bot):
    repo = make_repo(tmp_path, {"test_a.py": "def test_b(): pass"})
    (repo / "ci.log").write_text("FAILED test_a.py::test_b\n2 failed in 1s")
    ended = repair_bot("fix", "--ticket", repo / "ci.log", "--repo", repo, "--json")
    assert "but the log names 1" in ended.json["warnings"][0]
    assert "but the log names 1" in ended.err


def test_the_end_of_a_log_that_docker_repeats_counts_once(logs):
    echo = "".join(logs["-rf"].splitlines(keepends=True)[-4:])
    assert run_in(f"{logs['-rf']}------\n > [5/5] RUN pytest:\n{echo}") == run_in(logs["-rf"])


@pytest.mark.parametrize("inner", ["-rf", "-q -rA --tb=short"])
def test_a_session_that_a_message_quotes_in_the_summary_does_not_count(logs, inner):
    *start, end = logs["-q -rA --tb=short"].splitlines(keepends=True)
    log = "".join([*start, logs[inner].replace("tests/", "inner/"), end])
    assert errors_in(log) == errors_in(logs["truth"])


def test_a_green_run_has_no_failures_whatever_it_printed():
    log = "=== test session starts ===\nFAILED a.py::test_b - OSError: 1\n=== 1 passed in 1s ==="
    assert run_in(log).failures == []
