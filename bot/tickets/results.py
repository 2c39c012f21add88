"""Reads one line that reports a failed test."""

import re
from typing import Literal, NamedTuple

from bot.tickets.names import PARAMETERS, PATH, node_id, tidy
from fixers.source import is_test_path

Kind = Literal["failed", "error"]

_SPACED_PATH = r"[\w.-]{1,80}/(?:[\w./-]{1,200} ){1,4}[\w./-]{1,200}\.py\b"
_FILE = rf"(?:{PATH}|{_SPACED_PATH}|\w[\w./-]{{0,400}}\.\w{{1,8}}(?=::))"
_NAMES = r"(?:::\w[\w.-]{0,300}(?<![.-])){1,8}"
_DASH = r"\s{1,3}[-\u2013\u2014]\s{1,3}"
_BALANCED = r"\[(?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){0,1000}+\]"
_SUBTEST = r"[\[(].{0,1000}?[\])]"


def _status_first(parameters: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?:(?:^{_SUBTEST} )?SUBFAIL(?:ED)?(?:{_SUBTEST})?"
        r"|FAILED|Failed|^failed|(?P<error>ERROR))"
        r"(?P<collecting> collecting)?:?(?:[ \t]{0,12}|\n)(?<!\w)`?"
        rf"(?P<test>{_FILE}(?:{_NAMES}(?:{parameters}))?)(?![:\w])(?:@\S{{1,200}}|`)?"
        rf"(?:{_DASH}(?P<message>.{{0,2000}}))?",
        re.MULTILINE,
    )


# An id may hold any bracket. Only on a line that pytest wrote is it plain where the id ends.
_BY_PYTEST = _status_first(rf"(?:{_BALANCED}|\[.{{0,1000}}?\])(?= - | ?$)|{PARAMETERS}")
_IN_PROSE = _status_first(PARAMETERS)
_STARTED = rf"[ >]{{0,12}}(?P<test>{_FILE}{_NAMES}(?:\[.{{0,1000}}?\])?)(?: <- \S{{1,400}})?"
_STATUS_LAST = re.compile(
    rf"{_STARTED}\s{{1,12}}(?:(?:{_SUBTEST} )?SUBFAIL(?:ED)?|FAILED|(?P<error>ERROR))\b"
    r"(?! +\S{1,400}\.py\b)"
)
_UNFINISHED = re.compile(
    rf"\n{_STARTED}(?!\S|[^\[\n]{{0,200}}\]| (?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b)"
)
_STATUS_ALONE = re.compile(r"(?:FAILED|(?P<error>ERROR))(?: +\[[ \d/%]+\])? *")
_UNITTEST = re.compile(r"(?:FAIL|ERROR): (test\w{0,300}) \(([\w.]{1,400})\)")
_WORKER = re.compile(r"\[gw\d+\] (?:\[[ \d/%]+\] )?")


class LoggedResult(NamedTuple):
    kind: Kind
    test: str
    message: str = ""
    """What pytest's summary says of it."""


def progress_result(line: str) -> LoggedResult | None:
    """What `-v` prints as a test ends."""
    worker = _WORKER.match(line)
    return _result(_BY_PYTEST.match(line[worker.end() :]) if worker else _STATUS_LAST.match(line))


def late_result(line: str, log: str, start: int, end: int) -> LoggedResult | None:
    """With `-s` or live logs, a test's output comes between its id and its status."""
    status = _STATUS_ALONE.fullmatch(line)
    started = _UNFINISHED.findall(log, start, end) if status else []
    kind: Kind = "error" if status and status["error"] else "failed"
    return LoggedResult(kind, tidy(started[-1])) if started else None


def is_status(line: str) -> bool:
    return bool(_STATUS_ALONE.fullmatch(line))


def summary_results(text: str, length: int, in_summary: bool) -> list[tuple[int, LoggedResult]]:
    """Each `FAILED id - message` that starts in the first line of `text`, with its column."""
    own = _BY_PYTEST.match(text)
    matches = [own] if own and (in_summary or own["message"]) else _IN_PROSE.finditer(text)
    return [
        (match.start(), result)
        for match in matches
        if match.start() < length and (result := _result(match))
        # A logger's `ERROR server.py - ...` is not pytest's.
        if in_summary or "::" in result.test or is_test_path(result.test) or match["collecting"]
    ]


def unittest_result(line: str) -> LoggedResult | None:
    found = _UNITTEST.match(line)
    return found and LoggedResult(
        "failed", node_id(found[2].removesuffix(f".{found[1]}"), found[1])
    )


def _result(match: re.Match[str] | None) -> LoggedResult | None:
    if not match or (test := tidy(match["test"])).startswith(("-", "@")):
        return None
    kind: Kind = "error" if match["error"] else "failed"
    return LoggedResult(kind, test, match.groupdict().get("message") or "")
