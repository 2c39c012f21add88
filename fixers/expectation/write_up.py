"""The proposal for some updates, which shows each old and new value."""

import ast
from collections.abc import Sequence
from difflib import unified_diff
from pathlib import PurePosixPath

from fixers.expectation.updates import Update
from fixers.proposal import OPTIONAL, Edit, Exhibit, Proposal
from fixers.source import Source
from fixers.wording import abridged, count, quoted, shorten

_LONGEST_INLINE, _MOST_EXHIBITS, _MOST_LINES = 60, 10, 60


def proposal(
    updates: Sequence[Update], base: Source, source: Source, notes: Sequence[str] = ()
) -> Proposal:
    first = updates[0]
    title = f"Expect {first.new} instead of {first.old}"
    if len(updates) > 1 or len(title) > 70 or "\n" in title:
        what = count(len(updates), "expectation") if len(updates) > 1 else "an expectation"
        title = shorten(f"Update {what} in {PurePosixPath(first.path).name}", 70)
    long = [update for update in updates if not _is_short(update)]
    cause = "a test expects what the product gave before"
    if _is_short(first):
        cause = f"{quoted(first.old)} is expected, and the product now gives {quoted(first.new)}"
    return Proposal(
        fixer="expectation",
        title=title,
        root_cause=f"At `{first.path}:{first.line}`, {cause}.",
        fix=f"Expect {abridged(map(_phrase, updates), 5)}.",
        edits=tuple(_edits(updates, base, source)),
        notes=("Only expected values change; every comparison and tolerance stays.", *notes),
        exhibits=tuple(map(_exhibit, long[:_MOST_EXHIBITS])),
    )


def paths_of(updates: Sequence[Update]) -> list[str]:
    return sorted({edit.path for update in updates for edit in update.edits})


def _edits(updates: Sequence[Update], base: Source, source: Source) -> list[Edit]:
    edits = [edit for path in paths_of(updates) for edit in base[path].edits_to(source[path].text)]
    # Each mended a failure that a run showed, so the search need not try the patch without it.
    return [edits[0], *(edit.model_copy(update={"role": OPTIONAL}) for edit in edits[1:])]


def _is_short(update: Update) -> bool:
    return all(
        len(text) <= _LONGEST_INLINE and "\n" not in text for text in (update.old, update.new)
    )


def _phrase(update: Update) -> str:
    values = f"{quoted(update.new)} instead of {quoted(update.old)}"
    return f"{values if _is_short(update) else 'the new value'} at `{update.path}:{update.line}`"


def _exhibit(update: Update) -> Exhibit:
    diff = list(unified_diff(_lines(update.old), _lines(update.new), lineterm="", n=1))[2:]
    lines = [shorten(line, 1000) for line in diff or [f"-{update.old}", f"+{update.new}"]]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"… and {count(len(lines) - _MOST_LINES, 'more line')}"]
    title = f"Expected before (-) and now (+) at {update.path}:{update.line}"
    return Exhibit(title=title, text="\n".join(lines))


def _lines(code: str) -> list[str]:
    """A string is shown as its text."""
    try:
        value = ast.literal_eval(code)
    except (ValueError, SyntaxError):
        value = None
    return (value if isinstance(value, str) else code).splitlines()
