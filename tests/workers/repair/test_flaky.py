"""Each kind of flaky test is told from the others, and its command fails when it is run."""

import os
import re
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.repos import commit, make_repo, project
from tests.workers.repair.scripted import Scripted, patched, repair_with, swap
from workers.repair.repair import repair
from workers.repair.report import RepairRequest

full = pytest.mark.full


def run_command(command, repo, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **variables}
    return subprocess.run(["sh", "-c", command], cwd=repo, env=env, capture_output=True, text=True)


def assert_repeats(command, repo, **variables):
    done = run_command(command, repo, **variables)
    assert (done.returncode, " failed" in done.stdout) == (1, True), done.stdout + done.stderr


CLOCK = "import time\ndef test_it():\n    assert time.time_ns() // 1000 % 3\n"
WEEKDAY = """
    from datetime import datetime
    def test_it():
        assert datetime.now().weekday() != {}
"""
RACE = """
    import os, threading, time
    def test_it():
        done = []
        def work():
            time.sleep(os.urandom(1)[0] % 2 / 10)
            done.append(1)
        threading.Thread(target=work).start()
        time.sleep(0.05)
        assert done
"""
UNSEEDED = "import os\ndef test_it():\n    assert os.urandom(1)[0] % 2\n"


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (CLOCK, "depends on the clock"),
        pytest.param(RACE, "depends on the order of threads", marks=full),
        pytest.param(UNSEEDED, "that no seed sets", marks=full),
    ],
    ids=["clock", "threads", "other"],
)
@pytest.mark.full
def test_the_cause_is_named_beside_one_count(tmp_path, monkeypatch, test, cause):
    repo = make_repo(tmp_path, {"test_it.py": test})
    report = repair_with(monkeypatch, repo, tests=("test_it.py",), options={"runs": 20})

    assert report.outcome == "flaky"
    assert cause in report.summary
    assert re.findall(r"\d+ of (\d+) runs", report.summary + str(report.measurements)) == ["20"]
    assert_repeats(report.command, repo)


@full
def test_a_test_that_fails_on_another_day_is_found(tmp_path, monkeypatch):
    day = datetime.now() + timedelta(days=3)
    repo = make_repo(tmp_path, {"test_it.py": WEEKDAY.format(day.weekday())})
    report = repair_with(monkeypatch, repo, tests=("test_it.py",), options={"runs": 2})

    assert report.outcome == "flaky"
    assert f"fails every time when the clock stands at {day:%A}" in report.summary
    assert_repeats(report.command, repo)


@full
def test_a_test_that_fails_its_first_three_runs_by_chance_is_flaky(tmp_path, monkeypatch):
    test = "import random\ndef test_it():\n    assert 0.2 < random.random() < 0.3\n"
    repo = make_repo(tmp_path, {"test_it.py": test})
    report = repair_with(monkeypatch, repo, tests=("test_it.py",), options={"budget": 2000})

    assert report.outcome == "flaky"
    assert_repeats(report.command, repo)


def test_a_message_that_varies_is_a_steady_failure(tmp_path, monkeypatch):
    shop = """
        import secrets
        def stock(): return 0
        def order():
            if not stock():
                raise LookupError(f"no stock for {secrets.token_urlsafe(9)}")
    """
    repo = make_repo(
        tmp_path, {"shop.py": shop, "test_it.py": "import shop\ndef test_it(): shop.order()\n"}
    )
    fixer = Scripted([[swap("shop.py", "return 0", "return 7")]])

    assert repair_with(monkeypatch, repo, fixer, tests=("test_it.py",)).outcome == "fixed"


SHOP = """
    import functools
    RATES = {"vat": 20}
    class Till:
        currency = "EUR"
    def set_rate(name, rate):
        RATES[name] = rate
    @functools.cache
    def vat():
        return RATES["vat"]
"""
VICTIM = """
    import os, time
    from shop import prices
    def test_it():
        assert (prices.vat(), prices.Till.currency, time.time() > 1) == (20, "EUR", True)
        assert os.path.exists("shop") and not os.path.exists("lock")
"""


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("prices.set_rate('vat', 7)", "shop.prices.RATES"),
        pytest.param("prices.Till.currency = 'USD'", "shop.prices.Till.currency", marks=full),
        pytest.param("os.chdir('/')", "os.getcwd()", marks=full),
        pytest.param("time.time = lambda: 0", "time.time", marks=full),
        pytest.param("open('lock', 'w').close()", "lock", marks=full),
        pytest.param(
            "with mock.patch.dict(prices.RATES, vat=7): prices.vat()", "shop.prices.vat", marks=full
        ),
    ],
)
def test_a_polluters_state_and_line_are_named_and_restored(tmp_path, monkeypatch, line, state):
    polluter = f"""
        import os, time
        from unittest import mock
        def test_harmless(): pass
        class TestA:
            def test_leaks(self):
                from shop import prices
                os.environ["UNRELATED"] = "1"
                {line}
    """
    files = {"shop/__init__.py": "", "shop/prices.py": SHOP, "test_a.py": polluter}
    repo = make_repo(tmp_path, {**files, "test_b.py": VICTIM})
    options = {"runs": 2}
    report = repair_with(monkeypatch, repo, tests=("test_b.py",), options=options, intent="restore")

    assert report.outcome == "fixed", (report.summary, report.rejected)
    assert re.search(
        rf"`{re.escape(state)}` \w+, at `test_a.py:8`", report.patch.steps[0].root_cause
    )
    assert "UNRELATED" not in report.patch.steps[0].root_cause
    assert_repeats(report.command, repo)
    (repo / "test_a.py").write_bytes(patched(report, "test_a.py"))
    assert run_command(report.command, repo).returncode == 0


@full
def test_state_that_a_later_files_import_leaves_is_named(tmp_path, monkeypatch):
    files = {
        "test_a.py": "import os\ndef test_it():\n    assert not os.getenv('MODE')\n",
        "test_z.py": "import os\nos.environ['MODE'] = 'z'\ndef test_z(): pass\n",
    }
    repo = make_repo(tmp_path, files)
    report = repair_with(monkeypatch, repo, tests=("test_a.py",), options={"runs": 2})

    assert "once pytest has imported `test_z.py`" in report.summary
    assert "test_z.py:2" in report.summary
    assert_repeats(report.command, repo)


@full
def test_an_object_that_is_made_on_first_use_is_restored_in_the_suite_too(tmp_path, monkeypatch):
    shop = """
        class Till:
            _one = None
            @classmethod
            def get(cls):
                cls._one = cls._one or cls()
                return cls._one
            def __init__(self):
                self.currency = "EUR"
    """
    tests = """
        from shop import Till
        def test_first(): assert Till.get()
        def test_leaks():
            till = Till.get()
            till.currency = "USD"
        def test_it(): assert Till.get().currency == "EUR"
    """
    repo = make_repo(tmp_path, {"shop.py": shop, "test_a.py": tests})
    report = repair_with(monkeypatch, repo, tests=("test_a.py::test_it",), options={"runs": 2})

    assert "`shop.Till._one.currency` changed, at `test_a.py:5`" in report.summary
    (repo / "test_a.py").write_bytes(report.choices[0].patch.changes[0].content)
    assert run_command("python -m pytest -p no:randomly", repo).returncode == 0


@full
def test_a_commit_that_makes_many_tests_hang_is_an_accident(tmp_path):
    loop = "def drain(items):\n    while items:\n        items.pop{}\n    return items\n"
    test = "from shop import drain\ndef test_it():\n    assert drain([1]) == []\n"
    repo = make_repo(tmp_path, {"shop.py": loop.format("()"), "test_a.py": test, "test_b.py": test})
    commit(repo, {"shop.py": loop.format("  # the last")})
    options = {"budget": 160, "max_repeats": 3, "fixers": ["revert"]}
    report = repair(RepairRequest(project=project(repo), tests=("test_a.py",), options=options))

    assert report.outcome == "fixed", report.summary
    assert "hangs with it" in report.reason
