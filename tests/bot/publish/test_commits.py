import os

import pytest

from bot.publish.commits import commit_tree, save_branch
from tests.repos import commit, git, make_repo
from workers.git import Change, Repository

AUTHOR = "repair-bot <bot@example.com>"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return make_repo(tmp_path / "dépôt one", {"a.py": "x = 1\n", "weights.txt": b"a\r\nb\r\n"})


def bot_commit(repo, content=b"x = 2\n"):
    repository = Repository(repo)
    base = repository.resolve("main")
    tree = repository.write_tree(base, [Change(path="a.py", content=content)])
    return commit_tree(repository, tree, base, "Mend x\n\nIt was 1.\n", AUTHOR)


def save(repo, content=b"x = 2\n"):
    made = bot_commit(repo, content)
    branch = save_branch(Repository(repo), "fix", made)
    assert git(repo, "rev-parse", branch) == made
    return branch


def test_the_commit_is_signed_off_and_holds_one_file_whatever_the_attributes(repo):
    (repo / ".gitattributes").write_text("*.txt text eol=lf\n")
    git(repo, "config", "commit.gpgSign", "true")
    made = bot_commit(repo)
    assert git(repo, "diff", "--name-only", "main", made) == "a.py"
    assert git(repo, "log", "-1", "--format=%an <%ae>", made) == AUTHOR
    assert git(repo, "log", "-1", "--format=%B", made).endswith(f"\nSigned-off-by: {AUTHOR}")


def test_a_second_run_updates_the_bots_own_branch(repo):
    assert (save(repo), save(repo, b"x = 3\n")) == ("fix", "fix")


@pytest.mark.parametrize("work", ["branch", "commit", "amend"])
def test_a_persons_work_is_never_overwritten(repo, work):
    git(repo, "switch", "--create", "fix", "main" if work == "branch" else bot_commit(repo))
    if work == "commit":
        commit(repo, {"b.py": ""})
    elif work == "amend":
        (repo / "a.py").write_text("x = 9\n")
        git(repo, "commit", "--all", "--amend", "--no-edit")
    theirs = git(repo, "rev-parse", "HEAD")
    git(repo, "switch", "main")
    assert save(repo, b"x = 3\n") == "fix-2"
    assert git(repo, "rev-parse", "fix") == theirs


def test_a_branch_that_is_checked_out_anywhere_stays(repo, tmp_path):
    git(repo, "worktree", "add", str(tmp_path / "linked"), save(repo))
    assert save(repo, b"x = 3\n") == "fix-2"


def test_a_folder_of_branches_with_the_name_is_passed_over(repo):
    git(repo, "branch", "fix/mine")
    assert save(repo) == "fix-2"
