"""Writes a new waiver the way the file's other lines are written."""

from collections import Counter

from fixers.errors import BadInput
from workers.retest.platforms import is_platform_of
from workers.waivers.file import WaiverFile


def new_line(file: WaiverFile, test: str, gpu: str | None, bug: str, url: str | None) -> str:
    """Waives a root-relative id under `bug`, on one GPU type or with None everywhere."""
    scope = f"full:{_spelling(file, gpu)}/" if gpu else ""
    short = file.roots.shorten(test)
    line = f"{scope}{short} SKIP ({url or _citation(file, bug)})"
    read = WaiverFile(file.path, line.encode()).waivers
    # A `#` starts a comment anywhere, for CI if not for this reader.
    if [waiver.targets for waiver in read] != [(short,)] or "#" in short or not line.isprintable():
        raise BadInput(f"{line!r} would not be read back as it is meant: waive the test by hand.")
    return line


def _spelling(file: WaiverFile, gpu: str) -> str:
    used = Counter(waiver.platform for waiver in file.waivers if waiver.platform)
    same = (p for p, _ in used.most_common() if is_platform_of(p, gpu) and is_platform_of(gpu, p))
    return next(same, gpu.replace(" ", "_"))


def _citation(file: WaiverFile, bug: str) -> str:
    """The commonest link to a bug whose id is of this kind, a number or a key."""
    forms = Counter(
        waiver.reason.removesuffix(waiver.bug)
        for waiver in file.waivers
        if waiver.reason and waiver.bug and waiver.bug.isdecimal() == bug.isdecimal()
        if waiver.reason.endswith(f"/{waiver.bug}") and " " not in waiver.reason
    )
    return max(forms, key=forms.__getitem__, default="bug " if bug.isdecimal() else "") + bug
