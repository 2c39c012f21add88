"""Writes a new waiver the way the file's other lines are written."""

from collections import Counter
from contextlib import suppress
from functools import cache, partial

from workers.retest.platforms import is_platform_of
from workers.waivers.entry import Unreadable, read_entry
from workers.waivers.file import WaiverFile
from workers.waivers.waiver import CPU


class LineWriter:
    """Learns the file's habits once, for any number of lines."""

    def __init__(self, file: WaiverFile) -> None:
        self._file = file
        self._spelling = cache(partial(_spelling, file))
        self._citation = cache(partial(_citation, file))

    def line(
        self, test: str, gpu: str | None, bug: str, url: str | None, seen: str | None = None
    ) -> str | None:
        """Waives a root-relative id under `bug`, on one GPU type or with None everywhere.

        `seen` is the name that CI has for the platform of the failure. There is no line for an id
        that would not be read back as it is meant.
        """
        platform = seen if seen and _is_same(seen, gpu or CPU) else gpu and self._spelling(gpu)
        scope = f"full:{platform}/" if platform else ""
        short = self._file.roots.shorten(test)
        line = f"{scope}{short} SKIP ({url or self._citation(bug)})"
        # A `#` starts a comment anywhere, for CI if not for this reader.
        if "#" not in short and line.isprintable():
            with suppress(Unreadable):
                entry = read_entry(line)
                if entry and entry.targets == (short,) and "SKIP" in entry.markers:
                    return line
        return None


def _spelling(file: WaiverFile, gpu: str) -> str:
    used = Counter(waiver.platform for waiver in file.waivers if waiver.platform)
    names = [
        *sorted(file.options.platforms, key=lambda name: -used[name]),
        *dict(used.most_common()),
    ]
    return next((name for name in names if _is_same(name, gpu)), gpu.replace(" ", "_"))


def _is_same(platform: str, gpu: str) -> bool:
    return is_platform_of(platform, gpu) and is_platform_of(gpu, platform)


def _citation(file: WaiverFile, bug: str) -> str:
    """The commonest link to a bug whose id is of this kind, a number or a key."""
    forms = Counter(
        waiver.reason.removesuffix(waiver.bug)
        for waiver in file.waivers
        if waiver.reason and waiver.bug and waiver.bug.isdecimal() == bug.isdecimal()
        if waiver.reason.endswith(f"/{waiver.bug}") and " " not in waiver.reason
    )
    return max(forms, key=forms.__getitem__, default="bug " if bug.isdecimal() else "") + bug
