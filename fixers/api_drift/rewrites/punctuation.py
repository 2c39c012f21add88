"""Deletes what a newer parser refuses: the comma of `f(x for x in xs,)`, the `()` of `(*xs)`."""

import re
from collections.abc import Iterator

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.parsing import parse_module
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.source import SourceFile

_LAST_COMMA = re.compile(r"(?:\s|#[^\n]*\n)*(,)(?:\s|#[^\n]*\n)*\)")
_OPENING = re.compile(r"\(\s*$")
_CLOSING = re.compile(r"\s*\)")


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files(" for ", "(*", "( *"):
        for index, spans in enumerate(_faults(file, str(rule.error))):
            role: Role = REQUIRED if file is patch.error.file and not index else OPTIONAL
            patch[file].add(*(file.edit(start, end, "", role) for start, end in spans))


def _surplus(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The spans to delete around the expression that the parser complains of."""
    if text.startswith("*", start):
        opening, closing = _OPENING.search(text, 0, start), _CLOSING.match(text, end)
        return [opening.span(), closing.span()] if opening and closing else []
    comma = _LAST_COMMA.match(text, end)
    return [comma.span(1)] if comma else []


def _faults(file: SourceFile, complaint: str) -> Iterator[list[tuple[int, int]]]:
    """The parser finds one at a time. Each is blanked, so that offsets stay as they are."""
    text = file.text
    while file.tree is None:
        try:
            parse_module(text)
            return
        except SyntaxError as error:
            if not re.search(complaint, error.msg):
                return
            first = file.offset(error.lineno or 1) + (error.offset or 1) - 1
            last = file.offset(error.end_lineno or 1) + (error.end_offset or 1) - 1
        if not (spans := _surplus(text, first, last)):
            return
        yield spans
        for start, end in spans:
            text = text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]
