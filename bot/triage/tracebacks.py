"""Finds the innermost cause in the traceback that pytest printed for a failure."""

import re

from bot.tickets.errors import error_line
from bot.tickets.junit import FailedCase
from fixers.problem import Frame, Raised
from workers.failures.tracebacks import last_traceback

_LINK = re.compile(r"\n(?:The above exception was the direct|During handling of the above)")
_PLACE = re.compile(r"(?P<path>\S.{0,400}\.py):(?P<line>\d{1,7}):(?: in (?P<function>\S+)| ?\w*)")
_DEFINITION = re.compile(r"[> ]   \s{0,40}(?:async )?def (\w+)")
_INSTALLED = re.compile(r"-packages/|/lib/python\d|^<")
_CHILD_FAILED = re.compile(
    r"process|\bworker|\bchild\b|\brank\b|\bserver\b|\bexit(?:ed|\s?code|\s?status)|return\s?code",
    re.IGNORECASE,
)


def innermost_cause(case: FailedCase) -> Raised:
    """What a child process printed counts only if pytest's own error speaks of a process."""
    first_link = _LINK.split(case.text, maxsplit=1)[0]
    own = _in_pytests_form(first_link) or _in_pythons_form(first_link) or _from_summary(case)
    error_lines = "\n".join(re.findall(r"(?m)^[E>] .*", case.text))
    if _CHILD_FAILED.search(f"{case.error} {error_lines}"):
        return _in_pythons_form(error_lines) or _in_pythons_form(case.output) or own
    return own


def _in_pytests_form(text: str) -> Raised | None:
    frames, function, error = [], "", None
    for line in text.split("\n"):
        if line.startswith("E "):
            error = error or error_line(line[1:])
        elif place := _PLACE.fullmatch(line):
            name = place["function"] or function or "<module>"
            frames.append(_frame(place["path"], int(place["line"]), name))
            function = ""
        elif definition := _DEFINITION.match(line):
            function = function or definition[1]
    return _raised(error, tuple(frames)) if error else None


def _in_pythons_form(text: str) -> Raised | None:
    chain = last_traceback(text, lambda path: None if _INSTALLED.search(path) else path)
    return chain[-1] if chain else None


def _from_summary(case: FailedCase) -> Raised:
    return _raised(case.error or "Failed: " + case.text.strip().rpartition("\n")[2][:200], ())


def _raised(error: str, frames: tuple[Frame, ...]) -> Raised:
    type, _, message = error.partition(": ")
    return Raised(type=type, message=message, frames=frames)


def _frame(path: str, line: int, function: str) -> Frame:
    return Frame(path=path, line=line, function=function, in_repository=not _INSTALLED.search(path))
