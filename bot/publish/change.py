"""What a patch changes, apart from where it stands: to know it again in another pull request."""

import re
from collections import Counter
from dataclasses import dataclass, field
from hashlib import sha256

from workers.git import GitError, Repository

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? ")


@dataclass
class _Hunk:
    path: str
    first: int
    last: int
    lines: list[str] = field(default_factory=list)

    def touches(self, other: "_Hunk") -> bool:
        return self.path == other.path and self.first <= other.last and other.first <= self.last


class ChangeSet:
    """The lines that differ between two trees. Line ends and blank lines do not count."""

    def __init__(self, repository: Repository, old: str, new: str, *paths: str) -> None:
        self._repository, self._old = repository, old
        options = ("-p", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-renames")
        self._hunks = _read(repository.text("diff-tree", *options, old, new, "--", *paths))
        self._lines = Counter((hunk.path, line) for hunk in self._hunks for line in hunk.lines)
        self._paths = () if paths else repository.changed_paths(old, new)

    @property
    def fingerprint(self) -> str:
        """The same after a rebase."""
        return sha256(repr(sorted(self._lines.items())).encode()).hexdigest()[:20]

    def is_made_by(self, head: str) -> bool:
        """Whether the branch that ends at `head` changes these lines alike, whatever else it does.

        A branch that is merely older than the fault has the mended text too, but changes nothing.
        """
        try:
            fork_point = self._repository.text("merge-base", self._old, head)
        except GitError:
            return False
        theirs = ChangeSet(self._repository, fork_point, head, *self._paths)
        if not self._lines or self._lines - theirs._lines:
            return False
        # Equal lines may stand in another class of the same file.
        placed = ChangeSet(self._repository, self._old, head, *self._paths)._hunks
        return all(any(map(hunk.touches, placed)) for hunk in self._hunks if hunk.lines)


def _read(diff: str) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    path, in_header = "", False
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            path, in_header = line, True
        elif found := _HUNK.match(line):
            first, count = int(found[1]), int(found[2] or 1)
            hunks.append(_Hunk(path, first, first + max(count - 1, 0)))
            in_header = False
        elif not in_header and line[:1] in ("+", "-") and line[1:].strip():
            hunks[-1].lines.append(line.rstrip())
    return hunks
