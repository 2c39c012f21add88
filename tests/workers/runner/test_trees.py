"""A trial runs the commit's code with its changes, whatever the checkout and the install hold."""

import hashlib
import sys

import pytest

from fixers.errors import BadInput
from tests.repos import commit, git, make_repo, project
from tests.workers.runner.conftest import assert_passed, need_bubblewrap, run_in, trial
from workers.git import Change
from workers.host import Host
from workers.runner.runner import Runner, run_tests
from workers.runner.trial import Project, RunRequest

TEST = {"test_it.py": "import lib\ndef test_it(): assert lib.VALUE == 2"}
GOOD = {**TEST, "lib.py": "VALUE = 2"}


def test_bytecode_is_never_stale(run):
    outcomes = [run({**TEST, "lib.py": f"VALUE = {n}"}).passed for n in (1, 2, 1, 3, 2)]
    assert outcomes == [False, True, False, False, True]


def test_commits_and_deletions(open_runner, tmp_path):
    repo = make_repo(tmp_path / "repo", {**TEST, "lib/__init__.py": "VALUE = 2"})
    commit(repo, {"lib/__init__.py": None, "lib.py": "VALUE = 1"})
    (repo / "lib.py").write_text("VALUE = 2")
    runner = open_runner(repo=repo, machine={"slots": 1})
    deleted = trial(changes=(Change(path="lib.py", content=None),))
    old, new, gone = runner.run_all([trial(commit="HEAD~"), trial(), deleted])
    assert (old.runs[0].passed, new.runs[0].passed) == (True, False)
    assert gone.runs[0].failures[0].cause.type == "ModuleNotFoundError"
    with pytest.raises(BadInput, match="not a path inside"):
        run_in(runner, {"../escape.py": ""})


def test_a_repository_may_have_our_package_names(run):
    files = {f"{name}/__init__.py": "MINE = 1" for name in ("bot", "workers", "fixers")}
    source = "import bot, workers, fixers\ndef test_it(): bot.MINE, workers.MINE, fixers.MINE"
    assert_passed(run({**files, "test_it.py": source}))


@pytest.mark.parametrize("level", ["bubblewrap", "unshare", "none"])
def test_an_editable_install_in_the_checkout_imports_the_patch(
    open_runner, make_venv, tmp_path, level
):
    need_bubblewrap()
    code = "import lib; assert lib.VALUE == 2"
    child = f"import subprocess, sys\nsubprocess.check_call([sys.executable, '-c', {code!r}])"
    files = {**TEST, "conftest.py": child, "a/b/lib.py": "VALUE = 1", ".gitignore": ".venv"}
    repo = make_repo(tmp_path / "repo", files)
    python, packages = make_venv(repo / ".venv")
    (packages / "editable.pth").write_text(str(repo / "a/b"))
    runner = open_runner(repo=repo, python=python, machine={"sandbox": level})
    for cold in (False, True):
        done = run_in(runner, {"a/b/lib.py": "VALUE = 2"}, cold=cold)
        assert_passed(done)
        assert (done.cold, done.imported) == (cold, ("a/b/lib.py", "conftest.py", "test_it.py"))
    assert "in the interpreter's place" in run_in(runner, {".venv": ""}).obstacle


def test_an_installed_copy_is_an_obstacle_even_in_a_child(open_runner, make_venv, tmp_path):
    python, packages = make_venv(tmp_path / "venv")
    (packages / "lib.py").write_text("VALUE = 1")
    runner = open_runner({**TEST, "src/lib.py": "VALUE = 2"}, python=python)
    assert_passed(run_in(runner))
    source = """
        import subprocess, sys
        def test_it(): subprocess.check_call([sys.executable, "-c", "import lib"], env={})
    """
    assert "`--pythonpath src`" in run_in(runner, {"test_it.py": source}).obstacle


def test_build_outputs_are_carried_while_native_sources_match(open_runner, tmp_path):
    ignored = "_version.py\n*.so\n*.bin\nnotes.txt\n"
    source = """
        import os, lib._version
        def test_it():
            assert os.path.exists("lib/fast.so") and os.path.exists("data/big.bin")
            assert not os.path.exists("notes.txt")
    """
    files = {".gitignore": ignored, "lib/__init__.py": "", "fast.c": "1", "test_it.py": source}
    repo = make_repo(tmp_path / "repo", files)
    (repo / "data").mkdir()
    for name in ("lib/_version.py", "lib/fast.so", "data/big.bin", "notes.txt"):
        (repo / name).touch()
    runner = open_runner(repo=repo, carry=["data/"])
    assert_passed(run_in(runner))
    assert (
        "`lib/fast.so` was built from other native sources"
        in run_in(runner, {"fast.c": "2"}).obstacle
    )


def test_setup_runs_once_for_each_state_of_its_inputs(open_runner):
    said = []
    settings = {
        "setup": "cp value.c lib.py",
        "host": {"announce": lambda _, text: said.append(text)},
    }
    runner = open_runner({**TEST, "value.c": "VALUE = 2"}, **settings)
    assert_passed(run_in(runner))
    assert_passed(run_in(runner, {"other.py": ""}))
    assert_passed(run_in(open_runner(repo=runner.repository.path, **settings)))
    assert len(said) == 1
    assert run_in(runner, {"value.c": "VALUE = 1"}).failures
    broken = runner.run(trial(changes=(Change(path="value.c", content=None),))).runs[0]
    assert "The setup command failed (cp:" in broken.obstacle


def test_submodules_large_files_and_latin_1(open_runner, tmp_path):
    inner = make_repo(
        tmp_path / "inner", {"__init__.py": b"# coding: latin-1\nVALUE = len('\xe9\xe9')"}
    )
    digest = hashlib.sha256(b"weights").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 7\n"
    check = "assert open('model.bin').read() == 'weights'"
    repo = make_repo(tmp_path / "repo", {**TEST, "model.bin": pointer, "conftest.py": check})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "../inner", "lib")
    commit(repo, {})
    stored = repo / ".git/lfs/objects" / digest[:2] / digest[2:4] / digest
    stored.parent.mkdir(parents=True)
    stored.write_text("weights")
    assert_passed(run_in(open_runner(repo=repo)))
    commit(inner, {"__init__.py": "VALUE = 3"})
    assert_passed(run_in(open_runner(repo=repo.as_uri()), {"conftest.py": ""}))


def test_a_linked_worktree_of_a_shallow_clone(tmp_path):
    origin = make_repo(tmp_path / "origin", {"README": ""})
    commit(origin, GOOD)
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), "shallow")
    git(tmp_path / "shallow", "worktree", "add", "--detach", "../linked tree")
    runs = run_tests(RunRequest(project=project(tmp_path / "linked tree"), commit="HEAD"))
    assert_passed(runs.runs[0])
    assert runs.environment.versions["pytest"] == pytest.__version__


def test_bad_projects(tmp_path, make_venv):
    repo = str(make_repo(tmp_path / "repo", GOOD))
    bare, packages = make_venv(tmp_path / "venv")
    (packages / "borrowed.pth").unlink()
    cases = {
        "not in a git checkout": Project(repo=str(tmp_path / "absent"), python=sys.executable),
        "no interpreter": Project(repo=repo, python="/absent/python"),
        "does not run as Python": Project(repo=repo, python="true"),
        "has no pytest": Project(repo=repo, python=bare),
    }
    for words, bad in cases.items():
        with pytest.raises(BadInput, match=words), Runner(bad, Host()):
            pass


class Journal(dict):
    put = dict.__setitem__


def test_a_restarted_job_repeats_no_run_but_a_repeat_is_a_new_run(open_runner):
    files = {"test_it.py": "import os\ndef test_it(): assert 0, os.urandom(8).hex()"}
    host = {"journal": Journal()}
    first = open_runner(files, host=host)
    before = [run_in(first, timeout=500) for _ in range(2)]
    second = open_runner(repo=first.repository.path, host=host)
    assert [run_in(second, timeout=400) for _ in range(2)] == before
    assert before[0].failures != before[1].failures
