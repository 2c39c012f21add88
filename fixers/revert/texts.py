"""Says what the culprit changed, and what a patch does about it."""

import re

from fixers.lab import Commit
from fixers.revert.details.detail import described
from fixers.revert.details.tree import details
from fixers.revert.hunks import Hunk
from fixers.revert.parts import CulpritParts, PartSet
from fixers.syntax.names import first_line
from fixers.syntax.words import title
from fixers.wording import abridged


def title_of(undo: CulpritParts, choice: PartSet, commit: Commit) -> str:
    edit, short = undo.edits(choice)[0], commit.label.removeprefix("commit ")
    file = undo.source[edit.path]
    function = file.function_at(file.line_of(edit.start))
    is_inside = function and edit.end > file.offset(first_line(function)) + function.col_offset
    where = function.name if function and is_inside else file.path
    if choice >= undo.product and len(choice) > 1:
        return f"Undo the change that {short} made to product code"
    if choice.isdisjoint(undo.details):
        return title(f"Undo a change that {short} made to `{where}`", f"Undo part of {short}")
    return title(f"Restore a detail that {short} changed in `{where}`", f"Undo part of {short}")


def root_cause(undo: CulpritParts, choice: PartSet, commit: Commit) -> str:
    changes = abridged((f"{_change(undo, n)} at {undo.place(n)}" for n in sorted(choice)), 3)
    return f"In {commit.label}, {changes}."


def fix(undo: CulpritParts, choice: PartSet) -> str:
    if not choice.isdisjoint(undo.details):
        return "Change only that back, and keep the rest of the commit."
    if undo.lost or not choice >= undo.product:
        return "Undo that part of the commit, and keep the rest."
    return "Undo the commit's change to product code."


def doubts(undo: CulpritParts, choice: PartSet) -> tuple[str, ...]:
    """Names other places where the culprit made the same change, which stay as they are."""
    edits = undo.edits(choice)
    touched = {
        n
        for n, own in zip(undo.code, undo.edits(undo.code), strict=True)
        if any(e.path == own.path and own.start <= e.start <= e.end <= own.end for e in edits)
    }
    undone = {_outline(undo.parts[n][0]) for n in touched}
    same = [n for n in undo.code if n not in touched and _outline(undo.parts[n][0]) in undone]
    if not same:
        return ()
    return (
        f"The commit made the same change at {abridged(map(undo.place, same), 5)}. No failing "
        "test needs that undone, so it stays: it may be the same fault.",
    )


def _change(undo: CulpritParts, part: int) -> str:
    """A line is described by the detail that makes up all of its change, if there is one."""
    if part in undo.details:
        return undo.details[part].says
    hunk, edit = undo.parts[part]
    today, undone = undo.source[edit.path], undo.source.after([edit])[edit.path]
    if hunk.old and hunk.new:
        for one in details(undone, today):
            if today.text[: one.start] + one.text + today.text[one.end :] == undone.text:
                return one.says
    return described(hunk.old, hunk.new)


def _outline(hunk: Hunk) -> tuple[str, ...]:
    """The change without the variable that its line sets."""
    return tuple(re.sub(r"^\w+ = ", "", text.strip()) for text in (hunk.old, hunk.new))
