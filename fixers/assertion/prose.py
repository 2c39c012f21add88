"""Reads what the comments, docstring and message around a check say of a state."""

import ast
import re

from fixers.analysis.mentions import mentions, spoken
from fixers.assertion.failed_check import FailedCheck
from fixers.assertion.option import Option
from fixers.syntax.words import refuses

_INCLUSIVE = re.compile(
    r"inclusive|at most|at least|up to|(?:no|not be) (?:more|less|fewer|greater|larger|longer) than"
    r"|exceed|non-?negative|or equal|<=|>=|the most|max(?:imum)?\b|min(?:imum)?\b",
    re.IGNORECASE,
)
_EXCLUSIVE = re.compile(r"exclusive|strictly|half-open|is reserved|\[\w+, ?[\w.]+\)", re.IGNORECASE)


def support(check: FailedCheck, option: Option) -> list[str]:
    """The wording which says that the state is intended."""
    if option.clause.form != "bound":
        named = (text for text in _documentation(check) if mentions(text, spoken(option.new)))
        return ["the docstring names it"] * any(not refuses(text) for text in named)
    sides = [spoken(side) for side in option.accepted]
    nearby = (*_documentation(check), *_comments(check))
    relevant = [text for text in nearby if any(mentions(text, side) for side in sides)]
    inclusive = filter(_INCLUSIVE.search, (*_messages(check), *relevant))
    return [f'its own wording includes the edge ("{text.strip()}")' for text in inclusive][:1]


def objection(check: FailedCheck, option: Option, subject: str) -> str | None:
    """The sentence which says that the state is refused on purpose.

    `subject` is that of the culprit commit.
    """
    nearby = (*_comments(check), *_documentation(check))
    if option.clause.form == "bound":
        # A bound's message only repeats the bound.
        return next(filter(_EXCLUSIVE.search, nearby), None)
    # A subject often tells of several things, so only a clause that opens by refusing counts.
    clauses = [part.strip() for part in re.split(r"[,:;]| and | so | in favou?r ", subject)]
    opening = [part for part in clauses if refuses(" ".join(part.split()[:2]))]
    texts = (*nearby, *_messages(check), *opening)
    named = (text for text in texts if mentions(text, spoken(option.new)))
    return next(filter(refuses, named), None)


def _messages(check: FailedCheck) -> list[str]:
    nodes = (node for message in check.messages for node in ast.walk(message.node))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _documentation(check: FailedCheck) -> list[str]:
    scopes = filter(None, (check.function, check.constructed and check.constructed.node))
    return [text for scope in scopes for text in _sentences(ast.get_docstring(scope) or "")]


def _comments(check: FailedCheck) -> list[str]:
    """The comments inside the check and just above it."""
    lines, first = check.file.lines, check.statement.lineno
    while first > 1 and lines[first - 2].lstrip().startswith("#"):
        first -= 1
    comments = (line.partition("#")[2].strip() for line in lines[first - 1 : check.last_line])
    return _sentences(" ".join(comment or "." for comment in comments))


def _sentences(text: str) -> list[str]:
    parts = re.split(r"[.;](?:\s|$)|\n\n|\n(?=\s*\w+:)", text)
    return [" ".join(part.split()) for part in parts if part.strip()]
