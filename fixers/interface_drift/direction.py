"""Keeps a patch from going backwards, to an interface that a commit has begun to leave.

A commit may bring a test or a caller before the definition that it needs. That use is ahead of
the interface, not behind it.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

from fixers.interface_drift.context import FailureContext
from fixers.proposal import Edit, Proposal
from fixers.syntax.declining import Decline

_NEARBY_LINES = 3


def check_direction(context: FailureContext, proposal: Proposal) -> None:
    """Raises `Decline` if a required edit goes against what the culprit wrote in its place."""
    for edit in proposal.edits:
        if edit.is_required and (word := _known_to_author(context, edit)):
            raise Decline(
                f"The commit that wrote this test also wrote `{word}` in {edit.path}, so it may "
                "use the old name on purpose."
            )
        if edit.is_required and (word := _restored(context, edit)):
            raise Decline(
                f"The culprit took `{word}` out of {edit.path}. That code may be ahead of a "
                "definition that has yet to land, so it is not rewritten to the old interface."
            )


def _known_to_author(context: FailureContext, edit: Edit) -> str | None:
    """The new name, if the commit that brought a test with the old one used both."""
    culprit, file = context.lab.culprit(), context.source[edit.path]
    if not culprit or culprit.parent_passed or edit.path not in culprit.paths:
        return None
    old, new = (set(_words(text)) for text in (file.text[edit.start : edit.end], edit.text))
    if len(old - new) != 1 or len(new - old) != 1:
        return None
    sides = (
        context.version(side, edit.path) for side in (culprit.commit.parent, culprit.commit.id)
    )
    before, after = (_words(side.text if side else "") for side in sides)
    return next((word for word in new - old if after[word] > before[word]), None)


def _restored(context: FailureContext, edit: Edit) -> str | None:
    culprit, file = context.lab.culprit(), context.source[edit.path]
    if not culprit or edit.path not in culprit.paths:
        return None
    commit = culprit.commit
    before, after = (context.version(side, edit.path) for side in (commit.parent, commit.id))
    if not (before and after):
        return None
    added = _words(edit.text) - _words(file.text[edit.start : edit.end])
    line = file.line_of(edit.start) - 1
    blocks = SequenceMatcher(None, file.lines, after.lines).get_matching_blocks()
    line += next((then - now for now, then, size in blocks if line < now + size), 0)
    lost: Counter[str] = Counter()
    gained: Counter[str] = Counter()
    for tag, i, i_end, j, j_end in SequenceMatcher(None, before.lines, after.lines).get_opcodes():
        reach = _NEARBY_LINES if edit.start == edit.end or tag == "delete" else 0
        if tag != "equal" and j - reach <= line < j_end + reach:
            lost += _words("".join(before.lines[i:i_end]))
            gained += _words("".join(after.lines[j:j_end]))
    return next((word for word in added if word in lost - gained), None)


def _words(code: str) -> Counter[str]:
    found = re.findall(r"[A-Za-z_]\w*", code)
    return Counter(word for word in found if word not in ("self", "True", "False", "None"))
