"""Tells which failures have one cause, and which causes are the machine's."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from bot.tickets.junit import FailedCase
from bot.triage.tracebacks import innermost_cause
from fixers.problem import Frame, Raised
from fixers.source import is_test_path
from workers.failures.signature import normalise

_INFRASTRUCTURE = {
    "the disk is full": r"No space left on device|Disk quota exceeded",
    "the network failed": (
        r"failure in name resolution|Name or service not known|Network is unreachable"
        r"|No route to host|NameResolutionError|ConnectTimeout|\b(?:429|50[234]) \w+ Error"
    ),
    "a file system failed": r"Stale file handle|Input/output error|Read-only file system",
    "the GPU or its driver failed": (
        r"fallen off the bus|GPU is lost|uncorrectable (?:ECC|NVLink)|driver version is insuffic"
        r"|library version mismatch|no NVIDIA driver|No CUDA GPUs are available"
        r"|no CUDA-capable device|busy or unavailable"
    ),
    "a port was taken": r"Address already in use",
}
_SAME_EVERYWHERE = re.compile(r"(?:Import|ModuleNotFound)Error|AttributeError: module ")
_NUMBER = re.compile(r"(?<![\w'\"])-?\d+(?:\.\d+)?(?![\w'\"])")
_SHORTEST_PREFIX = 30


class Cause(NamedTuple):
    """What the failures of one group have in common."""

    headline: str
    place: str
    """`file:function`; empty where the message alone names the cause."""


class Diagnosed(NamedTuple):
    case: FailedCase
    raised: Raised
    gpu: str | None

    @property
    def headline(self) -> str:
        first_line = self.raised.message.strip().partition("\n")[0]
        return f"{self.raised.type}: {first_line}".removesuffix(": ")

    @property
    def frame(self) -> Frame | None:
        return next((frame for frame in reversed(self.raised.frames) if frame.in_repository), None)

    @property
    def infrastructure(self) -> str | None:
        known = (why for why, form in _INFRASTRUCTURE.items() if re.search(form, self.headline))
        return None if self.raised.message.startswith("assert") else next(known, None)


def diagnose(case: FailedCase, gpu: str | None) -> Diagnosed:
    return Diagnosed(case, innermost_cause(case), gpu)


def by_cause(failures: list[Diagnosed]) -> dict[Cause, list[Diagnosed]]:
    groups: dict[Cause, list[Diagnosed]] = defaultdict(list)
    for failure in failures:
        groups[_cause_of(failure)].append(failure)
    by_start: dict[str, list[Cause]] = defaultdict(list)
    for cause in groups:
        by_start[cause.headline[:_SHORTEST_PREFIX]].append(cause)
    # A summary line has no traceback, and pytest cuts it to the terminal's width.
    for cause in [cause for cause in groups if not any(f.frame for f in groups[cause])]:
        rivals = by_start[cause.headline[:_SHORTEST_PREFIX]][:50]
        fuller = [c for c in rivals if c in groups and _says_more(c, cause)]
        if fuller and all(c == max(fuller) or _says_more(max(fuller), c) for c in fuller):
            groups[max(fuller)] += groups.pop(cause)
    return groups


def is_cause_of(cause: Cause, signature: str) -> bool:
    """Whether a run's signature names this cause. Only a run knows a method's class."""
    parts = re.fullmatch(r"(\w+)(?: in (.+?\.py):(\S+?))?(?:: (.*))?", signature)
    if parts is None:
        return False
    type, path, function, message = parts.groups("")
    place = _place(path, function.rpartition(".")[2])
    return _general(type, message) == cause.headline and cause.place in ("", place)


def _cause_of(failure: Diagnosed) -> Cause:
    if why := failure.infrastructure:
        return Cause(why, "")
    raised, frame = failure.raised, failure.frame
    headline = _general(raised.type, raised.message)
    if _SAME_EVERYWHERE.match(headline):
        return Cause(headline, "")
    if frame and (raised.type == "AssertionError" or not is_test_path(frame.path)):
        return Cause(headline, _place(frame.path, frame.function))
    # Many tests can meet one dead API, but a bare assertion or time-out says nothing of its cause.
    if re.match(r"AssertionError(?:: assert |$)|Failed|\w+$", headline):
        path, _, names = failure.case.test.partition("[")[0].partition("::")
        return Cause(headline, _place(path, names.rpartition("::")[2]))
    return Cause(headline, "")


def _general(type: str, message: str) -> str:
    """The parameters of one test differ in their numbers, and in what their assertion compared."""
    message = "assert ..." if message.startswith("assert ") else normalise(message)
    return f"{type}: {_NUMBER.sub('<n>', message)}".removesuffix(": ")


def _place(path: str, function: str) -> str:
    """CI machines check a repository out in different folders, so only the file's name counts."""
    return f"{PurePosixPath(path).name}:{function}"


def _says_more(one: Cause, other: Cause) -> bool:
    return one != other and not other.place and one.headline.startswith(other.headline)
