"""Nobody means a NaN or an index out of range, so an undo that only removes one is no choice."""

import re

from fixers.lab import Culprit
from fixers.source import Source
from workers.history.intent import CulpritDiff, Tokens

_TYPES = re.compile(r"b?float\d*|half|u?int\d*")


def why_not_meant(
    culprit: Culprit, diff: CulpritDiff, patched: Source, paths: list[str]
) -> str | None:
    """For a patch in the file of the first wrong number, that keeps each name the culprit added."""
    if not (culprit.is_numeric_fault and culprit.first_wrong_line):
        return None
    (path, line), undone = culprit.first_wrong_line, diff.undone(patched, paths)
    if {place[0] for place in undone} != {path} or diff.is_contradicted(patched, paths):
        return None
    for place, sides in undone.items():
        lost = Tokens.between(*sides).removed & Tokens.between(*diff.code[place]).added
        if any(word.isidentifier() and not _TYPES.fullmatch(word) for word in lost):
            return None
        # A new size or constant by itself may be what the commit was for.
        if lost and diff.extent_undone(patched, paths) != "detail":
            return None
    return (
        f"The commit made `{path}:{line}` lead to a NaN, an infinity or an index out of range. "
        "Each name that it added stays."
    )
