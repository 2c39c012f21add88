"""Reads and moves branches and other refs."""

from collections.abc import Collection, Sequence

from workers.git.repository import Repository


def list_refs(repository: Repository, *prefixes: str) -> dict[str, str]:
    """The id that each ref points at. A prefix matches a ref, or all the refs below it."""
    rows = repository.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(row.partition(" ")[::2] for row in rows.split("\n") if row)


def update_ref(repository: Repository, ref: str, commit: str, expected: str | None) -> None:
    """Raises `GitError` unless the ref is still at `expected` (None: it does not exist)."""
    repository.run("update-ref", "-m", "repair-bot", ref, commit, expected or "")


def is_checked_out(repository: Repository, ref: str) -> bool:
    """In any of the repository's work trees."""
    return f"branch {ref}" in repository.text("worktree", "list", "--porcelain").split("\n")


def upstream_branch(repository: Repository) -> str | None:
    """The remote's branch that the current branch tracks."""
    form = "--format=%(HEAD) %(upstream:remoteref)"
    rows = repository.text("for-each-ref", form, "refs/heads").splitlines()
    tracked = (row[1:].strip() for row in rows if row.startswith("*"))
    return next(tracked, "").removeprefix("refs/heads/") or None


def tips_touching(
    repository: Repository, tips: Collection[str], base: str, paths: Sequence[str]
) -> set[str]:
    """Those `tips` of refs that have a commit which `base` lacks, and which changes a path."""
    if not tips:
        return set()
    revisions = "\n".join([*tips, f"^{base}", ""]).encode()
    touching = repository.text(
        "rev-list", "--full-history", "--stdin", "--", *paths, stdin=revisions
    )
    if not (holding := [f"--contains={commit}" for commit in touching.split()]):
        return set()
    return set(tips) & set(
        repository.text("for-each-ref", "--format=%(objectname)", *holding).split()
    )
