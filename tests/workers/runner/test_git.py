from tests.repos import commit, git, make_repo
from tests.workers.runner.conftest import assert_passed, need_bubblewrap, run_in

CONFTEST = """
import subprocess
def git(*args):
    return subprocess.check_output(["git", *args], text=True).strip()
HEAD = git("rev-parse", "HEAD")
"""
TESTS = """
from conftest import HEAD, git
def test_it():
    assert git("ls-files").split() == [".gitignore", "conftest.py", "test_it.py"]
    assert (HEAD, git("describe", "--tags", "--dirty")[:5]) == ({head!r}, "v1-1-")
    assert git("status", "--porcelain") == ""
    assert git("log", "--format=%s").split("\\n") == ["Second", "First commit"]
    git("commit", "--allow-empty", "-m", "By a test")
    git("tag", "by-a-test")
"""


def test_tests_that_call_git_see_a_clean_checkout_of_their_own(tmp_path, open_runner):
    repo = make_repo(tmp_path / "repo", {".gitignore": "__pycache__\n"})
    git(repo, "tag", "-a", "v1", "-m", "One")
    head = commit(repo, {"conftest.py": CONFTEST}, "Second")
    runner = open_runner(repo=repo, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    for _ in range(2):
        assert_passed(run_in(runner, {"test_it.py": TESTS.format(head=head)}))
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "tag")) == (head, "v1")


def test_the_checkouts_settings_and_stashes_stay_hidden(tmp_path, open_runner):
    need_bubblewrap()
    origin = make_repo(tmp_path / "origin", {"notes": "old"})
    commit(origin, {"notes": "public"})
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), "repo")
    repo = tmp_path / "repo"
    git(repo, "config", "private.word", "hidden-word")
    (repo / "notes").write_text("hidden-word")
    git(repo, "stash")
    test = """
        import subprocess
        def test_it():
            line = "git log -p --all && git config -l && git cat-file --batch-all-objects --batch"
            seen = subprocess.check_output(line, shell=True)
            assert b"public" in seen and seen.count(b"hidden" + b"-word") == 0
    """
    assert_passed(run_in(open_runner(repo=repo), {"test_it.py": test}))
