import os
import subprocess
import sys

import pytest

from tests.repos import commit, make_repo, project
from tests.workers.verify.judging import judged
from workers.runner.runner import run_tests
from workers.runner.trial import RunRequest

CONFTEST = "def pytest_addoption(parser):\n    parser.addoption('--device')\n"
UNIT, FLOW = "tests/test_unit/test_fee.py::test_fee", "tests/test_flows/buy_flow.py::test_buy"


@pytest.fixture
def repo(tmp_path):
    test = "import shop\n\n\ndef test_{}():\n    assert shop.fee({}) == {}\n"
    files = {
        "shop.py": "def fee(n):\n    return n\n",
        "tests/test_plain.py": test.format("plain", 0, 0),
        "tests/test_unit/pytest.ini": "",
        "tests/test_unit/conftest.py": CONFTEST,
        "tests/test_unit/test_fee.py": test.format("fee", 2, 4),
        "tests/test_flows/pytest.ini": "[pytest]\npython_files = *_flow.py\nnorecursedirs = old\n",
        "tests/test_flows/conftest.py": CONFTEST,
        "tests/test_flows/buy_flow.py": test.format("buy", 3, 3),
        "tests/test_flows/old/gone_flow.py": "import gone\n",
    }
    return make_repo(tmp_path, files)


def test_a_patch_that_breaks_a_test_of_the_other_root_is_insufficient(repo):
    evidence = judged(repo, {"shop.py": "def fee(n):\n    return n + n\n"}, UNIT)

    assert (evidence.verdict, evidence.cured, evidence.broken) == ("insufficient", (UNIT,), (FLOW,))


@pytest.mark.parametrize("selection", [{}, {"tests": ("tests",)}, {"args": ("-q", "tests/")}])
def test_each_root_runs_under_its_own_settings_and_so_does_the_command(repo, selection):
    (run,) = run_tests(RunRequest(project=project(repo), commit="HEAD", **selection)).runs

    statuses = {result.test: result.status for result in run.results}
    assert statuses == {UNIT: "failed", FLOW: "passed", "tests/test_plain.py::test_plain": "passed"}
    assert not run.unmatched
    if not selection:
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        env = {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(["sh", "-c", run.command], cwd=repo, env=env, capture_output=True)
        assert (done.stdout.count(b"1 passed"), done.stdout.count(b"1 failed in")) == (2, 1)


def test_a_root_that_cannot_start_does_not_stop_the_others(repo):
    commit(repo, {"tests/test_unit/pytest.ini": "[pytest]\nminversion = 99\n"})
    (run,) = run_tests(RunRequest(project=project(repo), commit="HEAD")).runs

    assert [(f.test, f.phase) for f in run.failures] == [("tests/test_unit", "collect")]
    assert FLOW in run.collected
