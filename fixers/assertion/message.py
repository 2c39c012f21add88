"""Brings a check's message up to date with its widened condition."""

import ast
import re
from itertools import pairwise
from typing import NamedTuple

from fixers.analysis.mentions import spoken
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.assertion.option import Option
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, Edit
from fixers.source import SourceFile
from fixers.syntax.words import words

_SEPARATOR = re.compile(r"""['"`)]*(,? (?:or|and|nor) |, ?| ?[/|] ?)(?:an? )?['"`]?[\w.]*""")
_DEMANDS = re.compile(r"\b(?:only|must|should|expect\w*|requir\w*|needs?)\b", re.IGNORECASE)
_ASKS_FOR = re.compile(
    r"\b(?:(?:must|should) be|expect\w*|requir\w*|needs?|is not"
    r"|only(?: support\w*)?(?: for| in| on| with)?) (?:an? )?['\"`]?[\w.]*$",
    re.IGNORECASE,
)
_WITH_EDGE = {
    "positive": "non-negative",
    "negative": "non-positive",
    "less than": "at most",
    "fewer than": "at most",
    "smaller than": "at most",
    "below": "at most",
    "greater than": "at least",
    "more than": "at least",
    "larger than": "at least",
    "above": "at least",
    "<": "<=",
    ">": ">=",
}
_STRICT = re.compile(rf"(?<= )(?:strictly )?({'|'.join(_WITH_EDGE)})(?![\w=-]| or equal)")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


class Text(NamedTuple):
    """A string literal's source, with its placeholders blanked out."""

    file: SourceFile
    start: int
    code: str

    def edit(self, start: int, end: int, text: str) -> Edit:
        return self.file.edit(self.start + start, self.start + end, text, OPTIONAL)


def update(check: FailedCheck, option: Option) -> Edit | None:
    texts = [
        Text(
            file, file.span(node)[0], _PLACEHOLDER.sub(lambda m: "\0" * len(m[0]), file.code(node))
        )
        for file, message in check.messages
        for node in _strings(message)
    ]
    if option.clause.form == "bound":
        return _with_edge(texts, option)
    names = [spoken(node) for node in option.accepted]
    listings = [(text, found) for text in texts if (found := _listing(text, names))]
    if len(listings) == 1 and not option.clause.denies:
        return _extend(*listings[0], spoken(option.new))
    return None


def _strings(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Constant) and isinstance(node.value, str)
    ):
        return [node]
    return [found for child in ast.iter_child_nodes(node) for found in _strings(child)]


def _with_edge(texts: list[Text], option: Option) -> Edit | None:
    found = [(text, match) for text in texts for match in _STRICT.finditer(text.code)]
    is_single = isinstance(option.clause.node, ast.Compare) and len(option.clause.node.ops) == 1
    if len(found) == 1 and is_single:
        text, match = found[0]
        demand = _DEMANDS.search(text.code, 0, match.start())
        is_plain = demand and not re.search(r"\b(?:not|no|never)\b", text.code[: match.start()])
        is_about_zero = "0" in {unparse(side).removesuffix(".0") for side in option.accepted}
        if is_plain and (is_about_zero or not match[1].endswith("tive")):
            return text.edit(*match.span(), _WITH_EDGE[match[1]])
    return None


def _listing(text: Text, names: list[str]) -> list[re.Match[str]]:
    """Where the message names everything that was accepted, once each and in one list."""
    found = []
    for name in dict.fromkeys(names):
        pattern = r"[\W_]?".join(map(re.escape, words(name)))
        matches = list(re.finditer(rf"(?<![\w\\])(?:{pattern})(?!\w)", text.code, re.IGNORECASE))
        if len(matches) != 1 or not pattern:
            return []
        found += matches
    found.sort(key=lambda match: match.start())
    # One word alone may be prose about something else.
    if len(found) == 1 and not _ASKS_FOR.search(text.code, 0, found[0].start()):
        return []
    gaps = (text.code[one.end() : other.start()] for one, other in pairwise(found))
    return found if all(map(_SEPARATOR.fullmatch, gaps)) else []


def _extend(text: Text, listing: list[re.Match[str]], name: str) -> Edit | None:
    """Add `name` to the end of the list, quoted and capitalised as the last item is."""
    last = listing[-1]
    before = re.search(r"""(['"`]?)((?:\w+\.)*)$""", text.code[1 : last.start()])
    if not before or not re.fullmatch(r"[\w.+ -]+", name):
        return None
    quote = (
        before[1]
        if text.code[last.end() :].startswith(before[1]) and last.end() + 1 < len(text.code)
        else ""
    )
    end = last.end() + len(quote)
    item = f"{quote}{before[2]}{name if quote or before[2] else _in_case_of(last[0], name)}{quote}"
    if len(listing) == 1:
        return text.edit(end, end, f" or {item}")
    gap = _SEPARATOR.fullmatch(text.code, listing[-2].end(), last.start())
    assert gap
    if not re.search("[a-z]", gap[1]):
        return text.edit(end, end, gap[1] + item)
    return text.edit(gap.start(1), end, f", {text.code[gap.end(1) : end]}{gap[1]}{item}")


def _in_case_of(model: str, name: str) -> str:
    if model.isupper():
        return name.upper()
    if model.islower():
        return name.lower() if name.isupper() else name
    is_uniform = name.isupper() or name.islower()
    return name.replace("_", " ").capitalize() if is_uniform else name
