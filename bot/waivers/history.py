"""Reads from git when each waiver was written, and which were removed and added again."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from fixers.errors import BadInput
from fixers.source import Source
from workers.git import Repository
from workers.git.file_history import LineOrigin, blame, file_versions
from workers.waivers.file import WaiverFile
from workers.waivers.inventory import Inventory
from workers.waivers.marks import find_marks
from workers.waivers.waiver import Waiver

DAY = 86_400
_LIST_VERSIONS = 1000
_CODE_VERSIONS = 30


def age_days(written_at: float, now: float) -> int:
    return max(0, int(now - written_at) // DAY)


def origins(
    repository: Repository, commit: str | None, waivers: Iterable[Waiver]
) -> dict[Waiver, LineOrigin]:
    """Of the lines that git knows, as they stand in `commit` or else in the work tree."""
    found: dict[Waiver, LineOrigin] = {}
    for path, of_file in groupby(waivers, key=lambda waiver: waiver.path):
        by_line = blame(repository, commit, path)
        found |= {waiver: by_line[waiver.line] for waiver in of_file if waiver.line in by_line}
    return found


def relapses(
    repository: Repository, commit: str, inventory: Inventory, waivers: Sequence[Waiver]
) -> set[Waiver]:
    """The waivers whose test was waived before, and then ran for a time."""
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
    most = _LIST_VERSIONS if is_list else _CODE_VERSIONS
    for data in file_versions(repository, commit, path, most):
        with suppress(BadInput):
            platforms: dict[str, set[str | None]] = {}
            for waiver in _waivers_in(path, data, is_list):
                platforms.setdefault(waiver.test, set()).add(waiver.platform)
            yield platforms


def _waivers_in(path: str, data: bytes, is_list: bool) -> list[Waiver]:
    if is_list:
        return [waiver for waiver in WaiverFile(path, data).waivers if waiver.switches_off]
    return [mark.waiver for mark in find_marks(Source([path], lambda _: data, lambda _: True))[0]]
