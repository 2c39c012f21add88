"""`(1, (*sizes))` becomes `(1, *sizes)`."""

import re

from fixers.drift.illegal import Span, delete_illegal
from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.lab import Lab

_OPENING = re.compile(r"\(\s*$")
_CLOSING = re.compile(r"\s*\)")


def rewrite(patch: Patch, rule: Change, lab: Lab) -> None:
    delete_illegal(patch, patch.files("(*", "( *"), str(rule.error), _parentheses)


def _parentheses(text: str, start: int, end: int) -> list[Span]:
    opening, closing = _OPENING.search(text, 0, start), _CLOSING.match(text, end)
    return [opening.span(), closing.span()] if opening and closing else []
