"""Splits a log into pytest's sessions, and each session into its parts.

A test may print anything, even a whole session. So where a line stands decides what it means.
"""

import re
from dataclasses import dataclass, field

from bot.tickets import results
from bot.tickets.results import Kind, LoggedResult

PROGRESS, ERRORS, FAILURES, OTHERS, SUMMARY = range(5)
"""The parts of a session, in the order that pytest prints them."""
_PARTS = {"ERRORS": ERRORS, "FAILURES": FAILURES, "short test summary info": SUMMARY}
_OTHER_PARTS = re.compile(r"X?PASSES|XFAILURES|warnings summary|slowest.* durations")

_LINE = re.compile(r"[^\n]+")
_BANNER = re.compile(r"=+ (.+?) =+ *")
_LAST_LINE = re.compile(
    r"(=+ )?(no tests ran|\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in [\d.]+(?:s| seconds)\b[ \d:()=]*"
)
_HEADING = re.compile(r"[ >]{0,12}_+ (?!_ )(.+?) _+ *")
_CAPTURED = re.compile(r"-{3,200} Captured [\w ]{1,40} -{3,200} *")
_QUIET_PROGRESS = re.compile(r"[.FEsxXu]+ +\[ *\d+%\]")
_HEADER = ("platform ", "collect")
_LONGEST_LINE = 5000


@dataclass
class Section:
    """The traceback and the output under one of pytest's headings, as offsets into the log."""

    part: int
    heading: str
    start: int
    end: int | None = None
    output: int | None = None


@dataclass
class LoggedSession:
    start: int
    parent: "LoggedSession | None" = None
    has_header: bool = False
    """`-q` prints none, and a pasted log may lack it."""
    is_output: bool = False
    """Whether it starts amid a test's output. Otherwise its parent may have died before it."""
    part: int = PROGRESS
    sections: list[Section] = field(default_factory=list)
    """The text before a part's first heading is one too."""
    summary: list[LoggedResult] = field(default_factory=list)
    progress: list[LoggedResult] = field(default_factory=list)
    printed: list[LoggedResult] = field(default_factory=list)
    """Lines that look like results, where pytest puts none."""
    last_line: str | None = None

    def __post_init__(self) -> None:
        self.sections.append(Section(PROGRESS, "", self.start))

    @property
    def in_output(self) -> bool:
        return self.sections[-1].output is not None

    @property
    def can_hold_another(self) -> bool:
        """On CI, the summary has each whole message, which may quote a session."""
        return self.has_header or self.in_output or self.part == SUMMARY

    def stated(self, kind: Kind) -> int | None:
        """How many the last line counts."""
        counts = re.findall(rf"(\d{{1,9}}) (?:subtests )?{kind}", self.last_line or "")
        return sum(map(int, counts)) if self.last_line else None

    def add_section(self, heading: str, at: int, start: int) -> None:
        self.sections[-1].end = at
        self.sections.append(Section(self.part, heading, start))


def sessions_in(log: str) -> list[LoggedSession]:
    """Those that no test ran. Text around a session counts as one with no header."""
    splitter = _Splitter(log)
    for line in _LINE.finditer(log):
        splitter.read(line[0][:_LONGEST_LINE], *line.span())
    own: dict[int, LoggedSession] = {}
    for session in splitter.sessions:
        parent = session.parent
        if not parent or (id(parent) in own and not (parent.last_line or session.is_output)):
            own[id(session)] = session
    return list(own.values())


class _Splitter:
    def __init__(self, log: str) -> None:
        self._log = log
        self._now = LoggedSession(0)
        self.sessions = [self._now]
        self._last_status = 0

    def read(self, line: str, at: int, end: int) -> None:
        if "= test session starts =" in line:
            self._read_header(line, at, end)
        elif " in " in line and (last := _LAST_LINE.fullmatch(line)):
            self._read_last_line(last, at, end)
        elif line[0] == "=" and (banner := _BANNER.fullmatch(line)):
            self._read_banner(banner[1], at, end)
        elif line[0] in " >_" and (heading := _HEADING.fullmatch(line)):
            # An inner session that crashed, or ran with `-qq`, has no last line.
            if self._now.is_output and self._now.part in (PROGRESS, SUMMARY):
                self._close(at)
            self._now.add_section(heading[1], at, end)
        elif line[0] == "-" and _CAPTURED.fullmatch(line):
            section = self._now.sections[-1]
            section.output = section.output or at
        elif self._now.part != PROGRESS and _QUIET_PROGRESS.fullmatch(line):
            self._open(at)
        elif "FAIL" in line or "ERROR" in line or "ailed" in line:
            self._read_results(line, at, end)

    def _read_header(self, line: str, at: int, end: int) -> None:
        if line[0] == "=":
            self._open(at)
        elif self._log.startswith(_HEADER, end + 1):  # With `-s`, amid the line of progress.
            self._push(LoggedSession(at, self._now, is_output=True))
        else:
            return
        self._now.has_header = True

    def _read_banner(self, title: str, at: int, end: int) -> None:
        part = OTHERS if _OTHER_PARTS.fullmatch(title) else _PARTS.get(title)
        if part is None:
            return
        if self._now.is_output and not self._now.has_header and self._now.part == SUMMARY:
            self._close(at)
        if part != OTHERS and part <= self._now.part:
            self._open(at)
        now = self._now
        if now.part != SUMMARY:
            now.printed += now.summary
            now.summary, now.part = [], part
            now.add_section("", at, end)

    def _read_last_line(self, last: re.Match[str], at: int, end: int) -> None:
        now = self._now
        if now.has_header and not last[1]:
            # Only `-q` leaves the `=` out, so all since the progress was another session's.
            if now.in_output:
                return
            self._push(
                LoggedSession(now.sections[0].start, now, part=now.part, summary=now.summary)
            )
            self._now.sections, now.sections = now.sections, [Section(PROGRESS, "", end, end)]
            now.summary, now.part = [], PROGRESS
        self._now.last_line = last[0].strip("= ")
        self._close(end)

    def _read_results(self, line: str, at: int, end: int) -> None:
        now = self._now
        if now.has_header and results.is_status(line):
            late = results.late_result(line, self._log, self._last_status, at)
            now.progress += [late] if late and now.part == PROGRESS else []
            self._last_status = end
        elif result := results.progress_result(line):
            (now.progress if now.part == PROGRESS else now.printed).append(result)
        elif not now.in_output and (result := results.unittest_result(line)):
            now.summary.append(result)
            now.add_section(result.test.partition(".py::")[2].replace("::", "."), at, end)
        else:
            wrapped = "\n".join(self._log[at : at + _LONGEST_LINE].split("\n", 2)[:2])
            is_loose = not now.has_header and now.part == PROGRESS
            for column, one in results.summary_results(wrapped, len(line), now.part == SUMMARY):
                is_own = not now.in_output and (is_loose or column == 0)
                (now.summary if is_own else now.printed).append(one)

    def _open(self, at: int) -> None:
        """Another session starts, inside this one or after it."""
        if not self._now.can_hold_another:
            self._close(at)
        if (now := self._now).can_hold_another:
            self._push(LoggedSession(at, now, is_output=now.in_output))

    def _close(self, at: int) -> None:
        self._now.sections[-1].end = at
        if self._now.parent:
            self._now = self._now.parent
        else:
            self._push(LoggedSession(at))

    def _push(self, session: LoggedSession) -> None:
        last = self._now.sections[-1]
        last.end = max(last.end or 0, session.start)
        self.sessions.append(session)
        self._now = session
