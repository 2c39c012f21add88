"""A patch's changed lines without their positions, to find the same patch in another branch."""

from collections import Counter
from collections.abc import Collection
from hashlib import sha256

from unidiff.patch import Hunk

from workers.git import Repository
from workers.git.hunks import changed_hunks
from workers.git.refs import tips_touching


class ChangeSet:
    """The lines that differ between two trees. Line ends and blank lines do not count."""

    def __init__(self, repository: Repository, old: str, new: str, *paths: str) -> None:
        self._repository, self._old = repository, old
        self._hunks = [
            (file, hunk)
            for file, hunks in changed_hunks(repository, old, new, *paths).items()
            for hunk in hunks
        ]
        self._lines = Counter((file, line) for file, hunk in self._hunks for line in _lines(hunk))
        self._paths = () if paths else repository.changed_paths(old, new)

    @property
    def fingerprint(self) -> str:
        """The same after a rebase."""
        return sha256(repr(sorted(self._lines.items())).encode()).hexdigest()[:20]

    def touched_by(self, heads: Collection[str]) -> set[str]:
        """Those of the fetched `heads` that change one of these files. It reads no diff."""
        return tips_touching(self._repository, heads, self._old, self._paths)

    def is_made_by(self, head: str) -> bool:
        """Whether the branch that ends at `head` changes these lines alike, whatever else it does.

        A branch from before the bug has the correct text too, but does not change it.
        """
        if not (fork_point := self._repository.merge_base(self._old, head)):
            return False
        theirs = ChangeSet(self._repository, fork_point, head, *self._paths)
        if not self._lines or self._lines - theirs._lines:
            return False
        # Equal lines may stand in another class of the same file.
        placed = ChangeSet(self._repository, self._old, head, *self._paths)._hunks
        return all(
            any(file == other_file and _overlap(hunk, other) for other_file, other in placed)
            for file, hunk in self._hunks
            if _lines(hunk)
        )


def _lines(hunk: Hunk) -> list[str]:
    changed = (line for line in hunk if line.is_added or line.is_removed)
    return [str(line).rstrip() for line in changed if line.value.strip()]


def _overlap(*hunks: Hunk) -> bool:
    """Whether they share a line of the old file. An insertion counts as the line before it."""
    ends = (hunk.source_start + max(hunk.source_length, 1) for hunk in hunks)
    return max(hunk.source_start for hunk in hunks) < min(ends)
