"""Finds the check that a remark means: by place, by quotation, or by function and description."""

import ast
import re
from collections import Counter
from pathlib import PurePosixPath
from typing import NamedTuple

from fixers.analysis.checks import Guard, guard_clauses
from fixers.parsing import unparse
from fixers.problem import Remark
from fixers.source import Source, SourceFile

_PLACE = re.compile(
    r"(?<![\w./\\-])([\w./\\-]+\.py)\b"
    r"(?:[`'\"*)]*(?::|#L|,? *\(?(?:(?:at|on|around|near) +)?(?:lines? +|L))(\d{1,7}))?",
    re.IGNORECASE,
)
_LINE = re.compile(r"\blines? +(\d{1,7})", re.IGNORECASE)
_QUOTED = re.compile(r"```\w*\n(.*?)```|`([^`\n]+)`|^[ \t>+-]*((?:assert|if) [^\n]+)", re.S | re.M)
_SPEAKS_OF_TWO = re.compile(
    r"\b(later|second|last|next|below|further|following|after|already|earlier|above|once)\b", re.I
)
_ON_THE_LINE = 4
_FILLER = frozenset(
    {"a", "an", "and", "at", "be", "for", "if", "in", "is", "it", "not", "of", "or", "self"}
    | {"the", "this", "to", "must", "has", "have", "no", "than", "that"}
)
_MOST_TEXT = 20_000
_MOST_FILES = 50
_DRIFT = 12
"""How many lines away a line number still counts for something."""


class CheckMatch(NamedTuple):
    check: Guard
    wording: float
    """How well the remark's words and quotations fit the check."""
    nearness: float
    is_pinned: bool
    """The remark gives its very line, or speaks of no earlier and later check."""

    @property
    def score(self) -> float:
        return self.wording + self.nearness


def points_at_code(remark: Remark, source: Source) -> bool:
    """Whether the remark names a file, a function or a piece of code that exists."""
    return bool(_files(remark, source))


def _text(remark: Remark) -> str:
    return f"{remark.quote or ''}\n{remark.text}"[:_MOST_TEXT]


def _squeezed(code: str) -> str:
    """Code without spaces, quotes, brackets or letter case, to compare with a retyped copy."""
    return re.sub(
        r"[\s()'\"\u2018\u2019\u201c\u201d]", "", re.sub(r"(?m)^[ >+]+", "", code)
    ).lower()


def _places(remark: Remark, source: Source) -> dict[str, list[int]]:
    """The files that the remark names, each with the lines that it gives."""
    named = [(remark.path, remark.line)] if remark.path else []
    named += [(path, int(line or 0)) for path, line in _PLACE.findall(_text(remark))]
    loose = [remark.line] if remark.line else [int(n) for n in _LINE.findall(_text(remark))[:1]]
    places: dict[str, list[int]] = {}
    for name, line in dict.fromkeys(named):
        tail = "/" + str(PurePosixPath(name.replace("\\", "/").lower()))
        paths = [p for p in source.paths if f"/{p.lower()}".endswith(tail)]
        within = [p for p in source.paths if tail.endswith(f"/{p.lower()}")]
        for path in sorted(within, key=len)[-1:] or paths:
            places.setdefault(path, []).extend([line] if line else [])
    return places if any(places.values()) else dict.fromkeys(places, loose)


def _quotations(remark: Remark) -> list[str]:
    blocks = [remark.quote or "", *("".join(match) for match in _QUOTED.findall(_text(remark)))]
    lines = (_squeezed(line.strip(" \t+-:")) for block in blocks for line in block.splitlines())
    return [line for line in dict.fromkeys(lines) if len(line) >= 8][:_MOST_FILES]


def _files(remark: Remark, source: Source) -> list[SourceFile]:
    if places := _places(remark, source):
        return [source[path] for path in places]
    text, quotations = _text(remark), _quotations(remark)
    words = set(re.findall(r"\w+", text))
    # A plain word such as "run" names a function only where it is set off or introduced as one.
    set_off = re.findall(r"[`.](\w+)|(\w+)(?:\(| method| function)|\b(?:[Ii]n|of) (\w+)", text)
    names = {w for w in words if re.search(r"_|.[A-Z]", w)} | {"".join(m) for m in set_off}
    found: Counter[SourceFile] = Counter()
    for file in source.mentioning("def "):
        code = _squeezed(file.text) if quotations else ""
        defined = set(re.findall(r"\b(?:def|class) (\w+)", file.text))
        found[file] = len(defined & names) + sum(quoted in code for quoted in quotations)
    return [file for file, count in found.most_common(_MOST_FILES) if count]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - _FILLER


def _wording(check: Guard, text: str) -> float:
    said, squeezed = _words(text), _squeezed(text)
    said |= {part for word in said for part in word.split("_")}
    terms = _words(check.condition)
    named = sum(term in said or set(term.split("_")) <= said for term in terms)
    score = named + 2 * named / max(len(terms), 1)
    condition, message = _squeezed(check.condition), _squeezed(check.message)
    if len(condition) >= 5 and re.search(
        rf"{re.escape(condition.removeprefix('not'))}(?!\d)", squeezed
    ):
        score += 3
    if len(message) >= 8 and message in squeezed:
        score += 6
    raised = [part.exc for part in check.branch if isinstance(part, ast.Raise) and part.exc]
    errors = {unparse(getattr(error, "func", error)).lower() for error in raised}
    told = _words(check.message) - terms
    return score + bool(errors & said) + len(told & said) / max(len(told), 3)


def _nearness(check: Guard, lines: list[int]) -> float:
    distance = min((abs(line - own) for line in lines for own in check.lines), default=_DRIFT)
    return _ON_THE_LINE if distance == 0 else 2 * max(0, 1 - distance / _DRIFT)


def _named_scopes(check: Guard, words: set[str]) -> int:
    """How many of the function and its class the remark names."""
    scopes = (check.function, *check.file.ancestors(check.function))
    return sum(getattr(scope, "name", None) in words for scope in scopes)


def matching_checks(remark: Remark, source: Source) -> list[CheckMatch]:
    """The checks in product code that the remark may mean, likeliest first."""
    files = [file for file in _files(remark, source) if not file.is_test]
    places, text = _places(remark, source), _PLACE.sub(" ", _text(remark))
    words = set(re.findall(r"\w+", text))
    found = []
    for check in (check for file in files for check in guard_clauses(file)):
        wording = _wording(check, text)
        nearness = _nearness(check, places.get(check.file.path, []))
        if wording >= 1 or nearness >= 1:
            pinned = nearness == _ON_THE_LINE or not _SPEAKS_OF_TWO.search(text)
            found.append(
                CheckMatch(check, wording, nearness + 3 * _named_scopes(check, words), pinned)
            )
    return sorted(found, key=lambda match: -match.score)
