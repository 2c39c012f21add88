"""Reads a patch as a list of small edits, for the supports that must account for each one."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from fixers.analysis.references.successors import Successors, Versions
from fixers.problem import Failure
from fixers.syntax.imports import is_used
from workers.git.file_history import file_versions
from workers.verify.alignment import Difference, differences
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import FileDiff
from workers.verify.interface import Interface, interface_of
from workers.verify.support.remainder import imports_of
from workers.waivers.file import WaiverFile

_MOST_VERSIONS = 25


@dataclass(frozen=True)
class PatchEdits:
    interface: Interface
    successors: Successors
    failures: tuple[Failure, ...]
    edits: list[Difference]
    repointed: list[tuple[FileDiff, str, str]]
    """The imports that bind a name as before, to something else: the old and new full names."""

    def error_says(self, text: str) -> bool:
        return any(text in raised.message for one in self.failures for raised in one.chain)


def versions_of(context: RunContext) -> Versions:
    harness = context.harness
    return partial(file_versions, harness.repository, harness.base, most=_MOST_VERSIONS)


def read_edits(context: StaticContext, versions: Versions) -> PatchEdits | None:
    """None unless the patch only edits Python, with the imports for that, and lifts waivers."""
    diff, goal = context.diff, context.goal
    if not (goal and context.old_failure):
        return None
    others = [file for file in diff.files if not (file.is_parsed and file.state == "changed")]
    waivers = WaiverFile.find(diff.before, context.waivers) if others else None
    if any(not waivers or file.path != waivers.path or file.added for file in others):
        return None
    repointed = []
    for file in diff.parsed:
        was, now = imports_of(file.old), imports_of(file.new)
        if not all(_only_serves_the_edits(file, was, now)):
            return None
        for name in was.keys() & now.keys():
            # The old import may stay, to fall back on.
            pairs = ((old, new) for new in now[name] - was[name] for old in was[name])
            repointed += [(file, old, new) for old, new in pairs]
    interface = interface_of(diff)
    edits = [edit for file in diff.parsed for edit in differences(file)]
    failures = (goal.failure, *goal.failing.values())
    return PatchEdits(interface, Successors(interface.before, versions), failures, edits, repointed)


def _only_serves_the_edits(
    file: FileDiff, was: dict[str, set[str]], now: dict[str, set[str]]
) -> Iterator[bool]:
    """For each imported name, whether the edits explain what happened to its import."""
    for name in now.keys() - was.keys():
        yield is_used(file.new, name) and not is_used(file.old, name)
    for name in was.keys() - now.keys():
        yield is_used(file.old, name) and not is_used(file.new, name)
    for name in was.keys() & now.keys():
        yield not now[name] < was[name]
    # An import that only changes its place, as into a function, is an edit of its own.
    dumps = {ast.dump(side.tree) for side in (file.old, file.new) if side.tree}
    yield bool(differences(file)) or was != now or len(dumps) == 1
