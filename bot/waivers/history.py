"""What git remembers of waivers: when each was written, and which came back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from fixers.errors import BadInput
from fixers.source import SourceFile
from workers.git import GitError, Repository
from workers.waivers.file import WaiverFile
from workers.waivers.inventory import Inventory
from workers.waivers.marks import marks_in
from workers.waivers.waiver import Waiver

DAY = 86_400
_LIST_VERSIONS = 1000
_CODE_VERSIONS = 30
_BLAME = re.compile(r"^(?:([0-9a-f]{40,64}) \d+ (\d+) (\d+)|author-time (\d+))$", re.MULTILINE)


class LineOrigin(NamedTuple):
    """The commit that wrote a line."""

    commit: str
    time: int

    def age_days(self, now: float) -> int:
        return max(0, int(now - self.time) // DAY)


def origins(
    repository: Repository, commit: str | None, waivers: Iterable[Waiver]
) -> dict[Waiver, LineOrigin]:
    """Of the lines that git knows, as they stand in `commit` or else in the work tree."""
    found: dict[Waiver, LineOrigin] = {}
    for path, of_file in groupby(waivers, key=lambda waiver: waiver.path):
        by_line = _blame(repository, commit, path)
        found |= {waiver: by_line[waiver.line] for waiver in of_file if waiver.line in by_line}
    return found


def _blame(repository: Repository, commit: str | None, path: str) -> dict[int, LineOrigin]:
    # Changing the line ends or the spaces of a file does not make its waivers young.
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


def relapses(
    repository: Repository, commit: str, inventory: Inventory, waivers: Sequence[Waiver]
) -> set[Waiver]:
    """The waivers whose test was waived before, and then given back for a time."""
    found = set()
    for path in {waiver.path for waiver in waivers}:
        steady = {waiver for waiver in waivers if waiver.path == path}
        interrupted: set[Waiver] = set()
        is_list = inventory.file is not None and path == inventory.file.path
        for platforms in _waived_by_version(repository, commit, path, is_list):
            found |= {waiver for waiver in interrupted if _is_among(waiver, platforms)}
            interrupted |= {waiver for waiver in steady if not _is_among(waiver, platforms)}
            steady -= interrupted
    return found


def _is_among(waiver: Waiver, platforms: dict[str, set[str | None]]) -> bool:
    waived_on = platforms.get(waiver.test, set())
    return bool(waived_on & {None, waiver.platform} if waiver.platform else waived_on)


def _waived_by_version(
    repository: Repository, commit: str, path: str, is_list: bool
) -> Iterator[dict[str, set[str | None]]]:
    """For each version of a file, newest first: the platforms on which each test is waived."""
    limit = f"--max-count={_LIST_VERSIONS if is_list else _CODE_VERSIONS}"
    raw = ("--first-parent", "--raw", "--no-abbrev", "--no-renames", "--format=", limit)
    rows = repository.text("log", "--no-show-signature", *raw, commit, "--", path).splitlines()
    blobs = [row.split()[3] for row in rows if row.startswith(":") and row.split()[4] != "D"]
    for start in range(0, len(blobs), 100):
        for data in repository.blobs(blobs[start : start + 100]):
            with suppress(BadInput):
                platforms: dict[str, set[str | None]] = {}
                for waiver in _waivers_in(path, data, is_list):
                    platforms.setdefault(waiver.test, set()).add(waiver.platform)
                yield platforms


def _waivers_in(path: str, data: bytes, is_list: bool) -> list[Waiver]:
    if is_list:
        return [waiver for waiver in WaiverFile(path, data).waivers if waiver.switches_off]
    return [mark.waiver for mark in marks_in(SourceFile(path, data))]
