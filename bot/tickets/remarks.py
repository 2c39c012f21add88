"""Reads review feedback: the place that it points at, and the code that it quotes."""

import re

from fixers.problem import Remark
from fixers.source import is_test_path

_PATH = r"(?<![\w./\\-])(?P<path>[\w./\\-]{1,400}\.py)\b"
_PLACES = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"/blob/[\w.-]{1,100}/(?P<path>[\w./-]{1,400}\.py)#L(?P<line>\d{1,7})",
        rf"{_PATH}[`*\"']{{0,3}}(?::L?|#L|\(|[\s,:(]{{1,4}}(?:\w{{2,6}}\s)?(?:lines?\s|L))"
        r"(?P<line>\d{1,7})",
        rf"\blines?\s(?P<line>\d{{1,7}})(?:-\d{{1,7}})?\s(?:of|in)\s[`*\"']{{0,3}}{_PATH}",
        _PATH,
    )
]
_LINE = re.compile(r"\blines?[\s:*]{1,4}(\d{1,7})\b", re.IGNORECASE)
_FENCED = re.compile(
    r"^[ >]{0,8}(?:```|~~~)(?!suggestion)\w*\n(.{1,4000}?)\n[ >]*(?:```|~~~)", re.M | re.S
)
_STATEMENT = re.compile(r"^(?: {4}|\t|> ) {0,40}((?:assert .{1,400})|(?:el)?if .{1,400}:)$", re.M)
_INLINE = re.compile(r"`([^`]{1,400})`")
_CONDITION = re.compile(r"^(?:assert|if|elif|raise|not)\b|[<>]|[=!]=|\s(?:is|in)\s|\w\(.+\)")
_CALLS_IT_NEEDLESS = re.compile(
    r"\b(?:redundant|unreachable|unnecessary|superfluous|needless|dead\s(?:code|check|assert)\w*"
    r"|duplicates\sthe|already\s(?:been\s)?(?:checked|covered|guaranteed|implied)|implied\sby"
    r"|(?:can\s?not|can't|can\snever|never)\s(?:fail|fire|trigger|happen)s?"
    r"|always\s(?:true|false|holds))\b",
    re.IGNORECASE,
)
_SPEAKS_OF_CODE = re.compile(
    r"\b(?:check|assert|guard|raise|condition|branch|code|validat)|\.py\W{1,3}(?:L|line )?\d|`if ",
    re.IGNORECASE,
)
_SAYS_A_TEST_FAILS = re.compile(
    r"test\S{0,400}\s(?:\w{1,12}\s){0,2}(?:fail(?:s|ed|ing)|broke|broken|crashes|red)\b"
    r"|\b(?:failing|failed)\W{1,6}test|\bbreaks\W{1,3}test|\nE {3}|most recent call last"
    r"|\n\s{0,12}\w{1,80}Error\b",
    re.IGNORECASE,
)


def is_review(text: str) -> bool:
    """Whether a text calls code needless. Any test that it names is then not a failing one."""
    is_about_code = _SPEAKS_OF_CODE.search(text) and _CALLS_IT_NEEDLESS.search(text)
    return bool(is_about_code) and not _SAYS_A_TEST_FAILS.search(text)


def remark_in(text: str) -> Remark:
    places = (match for form in _PLACES for match in form.finditer(text))
    place = min(places, key=lambda match: is_test_path(match["path"]), default=None)
    if place is None:
        path, line = None, None
    else:
        path = place["path"].replace("\\", "/").removeprefix("./")
        line = place.groupdict().get("line")
    line = line or next(iter(_LINE.findall(text)), None)
    return Remark(text=text, path=path, line=int(line) if line else None, quote=_quote(text))


def _quote(text: str) -> str | None:
    if block := _FENCED.search(text) or _STATEMENT.search(text):
        return re.sub(r"(?m)^> ?", "", block[1]).strip() or None
    spans = (" ".join(span.split()) for span in _INLINE.findall(text))
    return next((span for span in spans if _CONDITION.search(span)), None)
