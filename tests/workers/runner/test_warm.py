import subprocess
import sys

import pytest

from tests.workers.runner.conftest import assert_passed, run_in, trial
from workers.git import Change
from workers.runner.execution.seeds import fresh_seeds, hash_seed

USES_IT = {"test_it.py": "import dependency\ndef test_it(): assert dependency.VALUE == 'set'"}


def drawn(runs):
    return [run.failures[0].cause.message for run in runs.runs]


@pytest.fixture
def with_dependency(open_runner, make_venv, tmp_path):
    def open_with(source, files=None):
        python, packages = make_venv(tmp_path / "venv")
        (packages / "dependency.py").write_text(source)
        return open_runner({**USES_IT, **(files or {})}, python=python, machine={"slots": 1})

    return open_with


def test_a_dependency_is_imported_once_and_the_repository_every_time(with_dependency):
    source = "import os\nMARK = os.urandom(8).hex()\nused = []"
    test = """
        import lib
        def test_it():
            lib.dependency.used.append(1)
            raise OSError(f"{lib.dependency.MARK} {lib.MARK} {lib.dependency.used}")
    """
    runner = with_dependency(source, {"lib.py": f"import dependency\n{source}", "test_it.py": test})
    first, second = (text.split() for text in drawn(runner.run(trial(seeds=(0, 2)))))
    assert first[0] == second[0] and first[1] != second[1]
    assert first[2] == second[2] == "[1]"


def test_a_large_import_that_the_source_hides_is_learned(open_runner, make_venv, tmp_path):
    python, packages = make_venv(tmp_path / "venv")
    parts = [f"part{n}" for n in range(60)]
    for part in parts:
        (packages / f"{part}.py").touch()
    (packages / "large.py").write_text(f"import os, {', '.join(parts)}\nMARK = os.urandom(8)")
    files = {"test_it.py": "def test_it(): raise OSError(__import__('large').MARK)"}
    runner = open_runner(files, python=python, machine={"slots": 1})
    first, second, third = drawn(runner.run(trial(seeds=(0, 2, 4))))
    assert first != second == third


@pytest.mark.full
def test_what_assert_close_imports_on_first_use_is_learned(open_runner):
    source = """
        import sys, torch
        def test_it():
            was_loaded = "torch.distributed.tensor" in sys.modules
            torch.testing.assert_close(1, 1)
            raise OSError(was_loaded)
    """
    runner = open_runner({"test_it.py": source}, python=sys.executable, machine={"slots": 1})
    assert drawn(runner.run(trial(seeds=(0, 2)))) == ["False", "True"]


@pytest.mark.parametrize(
    ("source", "files", "reason"),
    [
        (
            "import threading, time\nVALUE = 'set'\n"
            "threading.Thread(target=time.sleep, args=(999,), daemon=True).start()",
            {},
            "importing `dependency` starts a thread",
        ),
        (
            "import os\nVALUE = os.environ.get('MODE')",
            {"conftest.py": "import os\nos.environ['MODE'] = 'set'"},
            "the tests set `MODE`",
        ),
        (
            "try:\n    from lib import VALUE\nexcept ImportError:\n    VALUE = None",
            {"lib.py": "VALUE = 'set'"},
            "the repository's own `lib`",
        ),
    ],
    ids=["thread", "variable", "own module"],
)
def test_an_unsafe_preload_goes_cold_and_says_so(with_dependency, source, files, reason):
    runs = with_dependency(source, files).run(trial())
    assert_passed(runs.runs[0])
    assert runs.runs[0].cold and reason in runs.environment.notes[0]


def test_an_old_commit_that_held_a_dependency_alone_runs_cold(with_dependency):
    runner = with_dependency("VALUE = 'set'")
    vendored = (Change(path="dependency.py", content=b"VALUE = 'set'"),)
    runs = [runner.run(one).runs[0] for one in (trial(), trial(changes=vendored), trial())]
    assert [(run.passed, run.cold) for run in runs] == [(True, False), (True, True), (True, False)]
    assert not runner.environment.notes


def test_a_warning_at_import_still_fails_a_strict_suite(with_dependency):
    source = "import warnings\nwarnings.warn('old', DeprecationWarning)\nVALUE = 'set'"
    runner = with_dependency(source, {"pytest.ini": "[pytest]\nfilterwarnings = error"})
    assert run_in(runner).failures[0].headline == "DeprecationWarning: old"


def test_when_warm_and_cold_disagree_cold_wins(with_dependency):
    runner = with_dependency("import os\nVALUE = 'set' if os.path.exists('test_it.py') else None")
    warm, cold = runner.run_all([trial(), trial(cold=True, seeds=fresh_seeds(1))])
    assert warm.runs[0].passed and cold.runs[0].passed
    assert "disagreed" in runner.environment.notes[0]


def test_seeds_spread_over_hash_seeds(runner):
    files = {"test_it.py": "def test_it(): raise OSError(hash('text'))"}
    seeds = (0, 1, 2, *fresh_seeds(2))
    hashes = drawn(runner.run(trial(files, seeds=seeds)))
    assert len(set(hashes)) == len(set(map(hash_seed, seeds))) == 4
    assert drawn(runner.run(trial(files, seeds=(1,), cold=True))) == [hashes[1]]


@pytest.mark.full
def test_a_seed_gives_one_state_warm_cold_and_pasted(open_runner):
    source = """
        import random, numpy, torch
        def test_it():
            raise OSError(f"{random.random()} {numpy.random.rand()} {torch.rand(1).item()}")
    """
    # It draws from `random` when it is imported, which only a cold run would see.
    files = {"test_it.py": source, "pytest.ini": "[pytest]\naddopts = -p no:inline_snapshot\n"}
    runner = open_runner(files, python=sys.executable, machine={"slots": 1})
    warm = runner.run(trial(seeds=(0, 2, 4)))
    assert not warm.runs[0].cold
    assert len({number for text in drawn(warm) for number in text.split()}) == 9
    assert drawn(runner.run(trial(seeds=(2,), cold=True))) == drawn(warm)[1:2]
    path = {"PATH": sys.executable.rpartition("/")[0]}
    pasted = subprocess.run(
        warm.runs[2].replay, shell=True, cwd=runner.repository.path, env=path, capture_output=True
    )
    assert drawn(warm)[2] in pasted.stdout.decode()


def test_a_repeat_of_a_trial_is_forked_from_the_same_server(open_runner):
    source = """
        import os, sys
        def test_it():
            raise OSError(f"{id(sys.modules)} {os.environ['REPAIR_BOT_TAKE']}")
    """
    runner = open_runner({"test_it.py": source}, machine={"slots": 1})
    takes = (runner.run(trial(env={"REPAIR_BOT_TAKE": take})) for take in "12")
    (first,), (second,) = ([text.split() for text in drawn(runs)] for runs in takes)
    assert (first[0], first[1], second[1]) == (second[0], "1", "2")
