import os
import shutil
import subprocess

import pytest

from bot.verify.patch import read_patch
from fixers.errors import BadInput
from tests.repos import commit, git, make_repo
from workers.git import Repository
from workers.git.patches import binary_diff, patched_tree

FILES = {"shop/cart.py": "a = 1\nb = 2\n", "old.py": "c = 3\n", ".gitignore": "*.log\n"}
EDITED = {"shop/cart.py": b"a = 1\nb = 5\n"}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return make_repo(tmp_path / "mon dépôt", FILES)


def read(repo, base="HEAD", diff=None, head=None, staged=False):
    file = None
    if diff is not None:
        (file := repo.parent / "patch").write_bytes(diff)
    return read_patch(Repository(repo), base, file=file and str(file), head=head, staged=staged)


def contents(patch):
    return {change.path: change.content for change in patch.changes}


def output(repo, command):
    return subprocess.run(command, shell=True, cwd=repo, capture_output=True).stdout


def own_files(repo):
    files = (path for path in repo.rglob("*") if path.is_file() and "objects" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_uncommitted_work_is_read_as_git_would_commit_it_and_stays_as_it_is(repo):
    git(repo, "config", "core.autocrlf", "input")
    git(repo, "config", "core.splitIndex", "true")
    git(repo, "rm", "old.py")
    (repo / "shop/cart.py").write_bytes(b"a = 1\r\nb = 5\r\n")
    (repo / "new.py").write_text("d = 4\n")
    (repo / "run.log").write_text("ignored")
    before = own_files(repo)
    assert contents(read(repo)) == EDITED | {"old.py": None, "new.py": b"d = 4\n"}
    assert contents(read(repo, staged=True)) == {"old.py": None}
    assert own_files(repo) == before


def test_in_a_hook_the_staged_changes_are_those_of_the_index_that_git_names(repo, monkeypatch):
    shutil.copy(repo / ".git/index", repo / ".git/next-index")
    (repo / "shop/cart.py").write_bytes(EDITED["shop/cart.py"])
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next-index")
    git(repo, "add", "shop/cart.py")
    assert contents(read(repo, staged=True)) == EDITED


def test_a_branch_is_read_from_where_it_left_the_base(repo):
    start = git(repo, "rev-parse", "HEAD")
    commit(repo, {"later.py": "e = 5\n"})
    git(repo, "switch", "--create", "topic", start)
    commit(repo, EDITED)
    for patch in (read(repo, "main", head="topic"), read(repo, "main")):
        assert (patch.base, contents(patch)) == (start, EDITED)


@pytest.mark.parametrize("command", ["git diff --binary HEAD~2", "git format-patch --stdout -2"])
def test_a_diff_keeps_binary_files_renames_and_modes(repo, command):
    git(repo, "mv", "old.py", "né w.py")
    (repo / "shop/cart.py").chmod(0o755)
    commit(repo, {"logo.png": bytes(range(256)), "shop/cart.py": "a = 0\n"})
    commit(repo, EDITED)
    tree = git(repo, "rev-parse", "HEAD^{tree}")
    patch = read(repo, "HEAD~2", output(repo, command))
    assert patch.tree == tree
    sent = binary_diff(Repository(repo), patch.base, tree)
    assert patched_tree(Repository(repo), patch.base, sent) == tree


@pytest.mark.parametrize(
    "command",
    [
        "git diff --no-prefix",
        "diff -u ../copy/shop/cart.py shop/cart.py | sed 's,../copy/shop/cart.py,shop/cart.py~,'",
        "cd .. && ln -s mon* new && diff -ru -x .git copy new",
        "git diff | sed 's/$/\\r/'",
        "git diff | head -c -1",
    ],
)
def test_other_ways_to_write_a_diff(repo, command):
    shutil.copytree(repo, repo.parent / "copy")
    (repo / "shop/cart.py").write_bytes(EDITED["shop/cart.py"])
    assert contents(read(repo, diff=output(repo, command))) == EDITED


def test_a_file_that_is_committed_with_crlf_keeps_it(repo):
    commit(repo, {"old.py": b"c = 3\r\n"})
    (repo / "old.py").write_bytes(b"c = 4\r\n")
    assert contents(read(repo, diff=output(repo, "git diff"))) == {"old.py": b"c = 4\r\n"}


def test_a_diff_that_is_applied_already_does_not_land_elsewhere(repo):
    commit(repo, {"new.py": "d = 4\n"})
    with pytest.raises(BadInput, match=r"does not apply .*already exists"):
        read(repo, diff=output(repo, "git show"))


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({}, "no uncommitted changes"),
        ({"diff": b"\n"}, "patch is empty"),
        ({"diff": b"Looks good to me.\n"}, "cannot read the patch"),
        ({"diff": b"--- a/old.py\n+++ b/old.py\n@@ -1 +1 @@\n-x\n+y\n"}, "does not apply"),
        ({"diff": b"", "head": "main"}, "only one"),
        ({"head": "main"}, "adds nothing to HEAD"),
        ({"head": "nowhere"}, "no commit 'nowhere'"),
    ],
)
def test_bad_input(repo, how, said):
    with pytest.raises(BadInput, match=said):
        read(repo, **how)
