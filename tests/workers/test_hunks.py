from tests.repos import git
from workers.git import Repository, changes_of
from workers.git.hunks import changed_hunks, hunks_by_file


def test_odd_paths_and_lines_that_look_like_headers_are_read(tmp_path):
    git(tmp_path, "init", "--quiet")
    repository = Repository(tmp_path)
    empty = repository.text("mktree")
    old = repository.write_tree(empty, changes_of({"plan b/x.py": b"-- a/c\r\nkept\n"}))
    new = repository.write_tree(old, changes_of({"plan b/x.py": b"++ b/c\rd\nkept", "void": b""}))
    changed, void = hunks_by_file(repository.diff(old, new)).values()
    assert ([(hunk.added, hunk.removed) for hunk in changed], void) == ([(2, 2)], [])
    assert list(changed_hunks(repository, old, new, "void")) == ["diff --git a/void b/void"]
