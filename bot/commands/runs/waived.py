"""Applies a waiver file to a stage's run, as plain pytest may know nothing of that file."""

import json
import posixpath

from fixers.node_ids import file_of, holds
from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.retest.platforms import is_platform_of
from workers.runner.guest.selection import overlaps
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import RunRequest
from workers.waivers.file import WaiverFile


def waivers_in(head: Source, options: WaiverOptions) -> WaiverFile | None:
    """A branch may be older than the file, or delete it."""
    is_there = not options.file or posixpath.normpath(options.file) in head
    return WaiverFile.find(head, options) if is_there else None


def with_waivers(request: RunRequest, file: WaiverFile | None) -> RunRequest:
    """A line with options, or for a folder, counts only where the stage asks for just that."""
    waived = {}
    for waiver in file.waivers if file else ():
        assert file
        if not (waiver.switches_off and waiver.applies_to(request.project.gpu, is_platform_of)):
            continue
        selection = file.selection(waiver)
        for test in selection.tests if selection.args in ((), request.args) else ():
            is_reached = file_of(test).endswith(".py") and any(
                overlaps(test, asked) for asked in request.tests or ["."]
            )
            if is_reached or test in request.tests:
                is_exact = any(holds(folder.rstrip("/"), test) for folder in file.options.exact)
                waived[test] = (waiver.action, f"Waived at {file.path}:{waiver.line}", is_exact)
    if not waived:
        return request
    env = request.env | {"REPAIR_BOT_WAIVED": json.dumps(waived)}
    return request.model_copy(update={"args": (*request.args, "-p", f"{GUEST}.waived"), "env": env})
