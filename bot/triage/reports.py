"""Reads every failure of a JUnit file or a pytest log."""

import re
from collections import defaultdict, deque

from bot.tickets import facts
from bot.tickets.junit import CiRun, FailedCase, read_junit
from bot.tickets.logs import clean, excerpt
from bot.tickets.names import Reported, reported_failures
from bot.tickets.prose import ticket_from_text
from bot.tickets.read import is_xml, text_of
from fixers.errors import BadInput
from workers.failures.error_lines import error_line, quoted_error

_HEADING = re.compile(
    r"\n(?:_{1,200} (?:ERROR (?:collecting|at \w+ of) )?([^\n_ ][^\n]{0,2000}?) _{1,200}"
    r"|={3,200} [^\n]{1,300} ={3,200})(?=\n|$)"
)
_CAPTURED = re.compile(r"\n-{3,200} Captured [\w ]{1,40} -{3,200}(?=\n)")
_DURATION = re.compile(r"\n(\d{1,7}\.\d\d)s call +([^\n]{1,2000})")
_PASSES = re.compile(r"\d passed\b|\nOK\b")


def read_run(data: bytes, name: str) -> CiRun:
    text = text_of(data, name)
    return read_junit(text, name) if is_xml(text) else _read_log(f"\n{clean(text)}", name)


def _read_log(log: str, name: str) -> CiRun:
    about = excerpt(log)
    gpu, commit = facts.gpu_in(about), facts.commit_in(about)
    properties = f"gpu: {gpu or ''}\ncommit: {commit or ''}"
    if reported := reported_failures(log):
        seconds = {test: float(time) for time, test in _DURATION.findall(log)}
        sections = _sections(log)
        return CiRun([_case(one, sections, seconds.get(one.test)) for one in reported], properties)
    if _PASSES.search(log):
        return CiRun([], properties)
    # pytest reports no test when a `conftest.py` fails to load.
    ticket = ticket_from_text(about)
    if not (ticket.tests and ticket.error):
        raise BadInput(f"{name} holds no test results: give JUnit XML, or the output of pytest.")
    return CiRun([FailedCase(ticket.tests[0], ticket.error, ticket.text)], properties)


def _sections(log: str) -> dict[str, deque[str]]:
    """The text under each of pytest's headings. Tests in two files may share one."""
    sections: dict[str, deque[str]] = defaultdict(deque)
    headings = list(_HEADING.finditer(log))
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        if heading[1]:
            end = following.start() if following else len(log)
            sections[heading[1]].append(excerpt(log[heading.end() : end]))
    return sections


def _case(reported: Reported, sections: dict[str, deque[str]], seconds: float | None) -> FailedCase:
    path, _, names = reported.test.partition("::")
    function, bracket, parameters = names.partition("[")
    rivals = sections.get(function.replace("::", ".") + bracket + parameters or path, deque())
    own = next((text for text in rivals if path in text), rivals[0] if rivals else "")
    if len(rivals) > 1:
        rivals.remove(own)
    traceback, *output = _CAPTURED.split(own)
    error = quoted_error(traceback) or error_line(reported.message)
    return FailedCase(reported.test, error, traceback, "\n".join(output), seconds)
