"""`f(x for x in xs,)` becomes `f(x for x in xs)`."""

import re

from fixers.drift.illegal import Span, delete_illegal
from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.lab import Lab

_LAST_COMMA = re.compile(r"(?:\s|#[^\n]*\n)*(,)(?:\s|#[^\n]*\n)*\)")


def rewrite(patch: Patch, rule: Change, lab: Lab) -> None:
    delete_illegal(patch, patch.files(" for "), str(rule.error), _comma)


def _comma(text: str, _start: int, end: int) -> list[Span]:
    comma = _LAST_COMMA.match(text, end)
    return [comma.span(1)] if comma else []
