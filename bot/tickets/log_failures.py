"""The one reader of the failures in a log of pytest or unittest.

pytest tells of a failure up to three times: in its progress, under a heading, and in its summary.
Options and cuts remove any of them, so each fills in for the others, up to the last line's count.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.tickets.headings import Headings, heading_of, name_in
from bot.tickets.logs import excerpt, without_margin
from bot.tickets.results import Kind, LoggedResult
from bot.tickets.run import FailedCase
from bot.tickets.sessions import (
    ERRORS,
    FAILURES,
    PROGRESS,
    SUMMARY,
    LoggedSession,
    Section,
    sessions_in,
)
from fixers.wording import count
from workers.failures.error_lines import error_line, pytest_errors, quoted_error

_Told = tuple[LoggedResult, Section | None]
_KINDS: tuple[Kind, ...] = ("failed", "error")
_DURATION = re.compile(r"\n(\d{1,7}\.\d\d)s call +([^\n]{1,2000})")
_ONE_LINE_TRACEBACK = re.compile(r"\n((?:/|\w:\\)\S{1,400}\.py:\d{1,7}:) ([^\n]{1,2000})")
_CUT = "The log ends before pytest's last line, so failures may be missing."


class LogFailures(NamedTuple):
    failures: list[FailedCase]
    """One for each test, with files that could not be collected first."""
    warnings: tuple[str, ...]


def read_failures(log: str) -> LogFailures:
    """`log` has been through `clean`."""
    log = without_margin(f"\n{log}")
    seconds = {test: float(time) for time, test in _DURATION.findall(log)}
    cases: dict[str, FailedCase] = {}
    warnings: dict[str, str | None] = {}
    for session in sessions_in(log):
        found = _results(session, log)
        for case in _cases(session, found, log):
            known = cases.get(case.test)
            if not known or _tells_more(case, known):
                cases[case.test] = case._replace(seconds=seconds.get(case.test))
        # Docker and others repeat the end of a failed step's output.
        if session.last_line or session.has_header:
            warnings.setdefault(session.last_line or "", _warning(session, [r for r, _ in found]))
    failures = sorted(cases.values(), key=lambda case: "::" in case.test)
    return LogFailures(failures, tuple(filter(None, warnings.values()))[:20])


def _tells_more(case: FailedCase, known: FailedCase) -> bool:
    if not (case.error and known.error):
        return bool(case.error)
    return not known.text and case.error.startswith(known.error)


def _results(session: LoggedSession, log: str) -> list[_Told]:
    if session.last_line and session.part != SUMMARY and not any(map(session.stated, _KINDS)):
        return []
    headings = Headings(session, log)
    found = [pair for kind in _KINDS for pair in _of_kind(session, kind, headings)]
    if found:
        return found
    # A pasted log may have lost its banners.
    named = ((headings.test_under(s), s) for s in session.sections if s.part == PROGRESS)
    found = [(LoggedResult("failed", t), s) for t, s in named if t and "test" in t]
    is_red = any(map(session.stated, _KINDS))
    return found or [(result, None) for result in session.printed if is_red]


def _of_kind(session: LoggedSession, kind: Kind, headings: Headings) -> list[_Told]:
    listed = [result for result in session.summary if result.kind == kind]
    running = _beyond(listed, [result for result in session.progress if result.kind == kind])
    printed = [result for result in session.printed if result.kind == kind]
    sections = [s for s in session.sections if s.heading and _kind_of(s) == kind]
    # Tests in two files may share a heading, and pytest keeps one order throughout.
    waiting: dict[str, deque[Section]] = defaultdict(deque)
    for section in sections:
        waiting[name_in(section.heading)].append(section)

    def paired(results: list[LoggedResult]) -> list[_Told]:
        queues = ((result, waiting.get(heading_of(result.test))) for result in results)
        return [(result, queue.popleft() if queue else None) for result, queue in queues]

    found, others = paired(listed), paired(running)
    shown = [pair for pair in (*others, *paired(_beyond(listed + running, printed))) if pair[1]]
    left = sorted((s for queue in waiting.values() for s in queue), key=lambda s: s.start)
    named = ((headings.test_under(s), s) for s in left if s.part != PROGRESS or kind == "error")
    shown += [(LoggedResult(kind, test), section) for test, section in named if test]
    more = shown[: max(len(sections) - len(found), 0)] + [pair for pair in others if not pair[1]]
    stated = session.stated(kind)
    return found + (more if stated is None else more[: max(stated - len(found), 0)])


def _beyond(known: list[LoggedResult], results: list[LoggedResult]) -> list[LoggedResult]:
    """Those that `known` does not tell of. A test fails once for each subtest."""
    left = Counter(result.test for result in known)
    found = []
    for result in results:
        left[result.test] -= 1
        found += [result] if left[result.test] < 0 else []
    return found


def _kind_of(section: Section) -> Kind | None:
    if section.part not in (PROGRESS, ERRORS, FAILURES):
        return None
    return "error" if section.heading.startswith("ERROR ") else "failed"


def _cases(session: LoggedSession, found: list[_Told], log: str) -> Iterator[FailedCase]:
    """A failure with no heading gets its error from the text outside all headings."""
    *_, rest = (s for s in session.sections if not s.heading and s.part in (PROGRESS, FAILURES))
    # `--tb=line` prints one line for each failure.
    lines = _ONE_LINE_TRACEBACK.findall(log, rest.start, rest.end or len(log))
    is_one_each = rest.part == FAILURES and len(lines) == sum(r.kind == "failed" for r, _ in found)
    for number, (result, section) in enumerate(found):
        text = output = ""
        errors: Iterable[str | None] = ()
        if section:
            text = excerpt(log[section.start : section.output or section.end])
            output = excerpt(log[section.output : section.end]) if section.output else ""
        elif is_one_each and number < len(lines):
            text = "\nE   {1}\n{0}".format(*lines[number])
        elif number == 0:
            errors = pytest_errors(log[rest.start : rest.end], 0)
        errors = [*pytest_errors(text, 0), quoted_error(text)] if text else errors
        yield FailedCase(result.test, _error(result.message, errors), text, output)


def _error(message: str, errors: Iterable[str | None]) -> str | None:
    """The summary's error, completed from the traceback where pytest cut it."""
    summary = error_line(message)
    if summary and not message.rstrip().endswith("..."):
        return summary
    return next((error for error in errors if error and error.startswith(summary or "")), summary)


def _warning(session: LoggedSession, results: list[LoggedResult]) -> str | None:
    if not session.last_line:
        return _CUT
    stated = sum(session.stated(kind) or 0 for kind in _KINDS)
    tests = len({result.test for result in results})
    counts = f"pytest's last line counts {count(stated, 'failure')} ({session.last_line})"
    if len(results) != stated:
        return f"{counts}, but the log names {len(results)}: give the whole log, or JUnit XML."
    if tests != stated:
        return f"{counts}, in {count(tests, 'test')}: it counts each subtest and teardown."
    return None
