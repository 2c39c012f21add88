"""The history of one file: who wrote each line, and its earlier versions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workers.git.repository import GitError, Repository

_BLAME = re.compile(r"^(?:([0-9a-f]{40,64}) \d+ (\d+) (\d+)|author-time (\d+))$", re.MULTILINE)
_BLOBS_AT_ONCE = 100


class LineOrigin(NamedTuple):
    """The commit that wrote a line."""

    commit: str
    time: int


def blame(repository: Repository, commit: str | None, path: str) -> dict[int, LineOrigin]:
    """By line number in `commit`, or else in the work tree. Changes of white space do not count."""
    options = ("--incremental", "-w", "--no-textconv")
    try:
        output = repository.text("blame", *options, *filter(None, [commit]), "--", path)
    except GitError:
        return {}
    writers: dict[int, str] = {}
    known: dict[str, LineOrigin] = {}
    latest = ""
    for writer, first, count, time in _BLAME.findall(output):
        if writer:
            latest = writer
            writers |= dict.fromkeys(range(int(first), int(first) + int(count)), writer)
        else:
            known[latest] = LineOrigin(latest, int(time))
    return {line: known[writer] for line, writer in writers.items()}


def file_versions(repository: Repository, commit: str, path: str, most: int) -> Iterator[bytes]:
    """The file's contents along the first parents of `commit`, newest first."""
    raw = ("--first-parent", "--raw", "--no-abbrev", "--no-renames", "--format=", f"-{most}")
    rows = repository.text("log", "--no-show-signature", *raw, commit, "--", path).splitlines()
    blobs = [row.split()[3] for row in rows if row.startswith(":") and row.split()[4] != "D"]
    for start in range(0, len(blobs), _BLOBS_AT_ONCE):
        yield from repository.blobs(blobs[start : start + _BLOBS_AT_ONCE])


def former_names(repository: Repository, base: str, path: str) -> list[str]:
    """What a file was called before it was moved, the latest name first."""
    options = ("--first-parent", "--follow", "--diff-filter=R", "--name-status", "--format=", "-z")
    fields = repository.text("log", "--no-show-signature", *options, base, "--", path).split("\0")
    return fields[1::3]
