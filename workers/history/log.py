"""What git's history says of lines and commits, with no test run."""

import re
from collections.abc import Sequence

from fixers.lab import Commit, Culprit
from workers.git import GitError, Repository

_MOST_DIFF = 200_000
_MOST_PATHS = 300


def line_history(
    repository: Repository, base: str, path: str, first: int, last: int
) -> list[Commit]:
    """The commits of the main line that changed these lines, newest first."""
    try:
        return repository.log("--first-parent", "--max-count=50", f"-L{first},{last}:{path}", base)
    except GitError:
        return []


def file_history(repository: Repository, base: str, paths: Sequence[str]) -> list[str]:
    """The ids of the main line's commits that changed these files, newest first."""
    limited = paths if len(paths) <= _MOST_PATHS else ()
    return repository.first_parent_history(base, limited)


def describe(repository: Repository, id: str, evidence: str) -> Culprit:
    (commit,) = repository.log("--max-count=1", id)
    parent = commit.parent or id
    number = re.search(r"^Merge pull request (?:#|.*\(#)(\d+)|\(#(\d+)\)\s*$", commit.subject)
    return Culprit(
        commit=commit,
        paths=tuple(repository.changed_paths(parent, id)),
        diff=repository.diff(parent, id)[:_MOST_DIFF],
        evidence=evidence,
        pull_request=int(number[1] or number[2]) if number else None,
    )
