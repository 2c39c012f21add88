"""Whether two failures are the same.

`same_failure` compares two runs, `cause_of` groups different tests in a CI log, and `shows_error`
compares a run with a ticket. The first two start from `signature.normalise`.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from fixers.lab import Findings
from fixers.node_ids import file_of, without_parameters
from fixers.problem import Failure, Raised
from fixers.source import is_test_path
from workers.failures.signature import innermost_frame, normalise

_NUMBER = re.compile(r"[-+]?\d[\d.]*(e[-+]?\d+)?")
_BARE_NUMBER = re.compile(r"(?<![\w'\"])-?\d+(?:\.\d+)?(?![\w'\"])")
_SAME_EVERYWHERE = re.compile(r"(?:Import|ModuleNotFound)Error|AttributeError: module ")
_WORD = re.compile(r"[^\W\d]{2,}")
_ERROR = re.compile(r"(?:\w+\.)*(?P<type>[A-Z]\w*|error)(?::\s*(?P<message>.*))?", re.DOTALL)
# Logs cut and wrap messages, and values differ between machines.
_SHARE_OF_WORDS = 0.6
# Their messages are mostly stock words, and only the names in quotes tell two of them apart.
_NAMING = re.compile(r"(Attribute|Import|ModuleNotFound|Name|Key|Type)Error")


class Cause(NamedTuple):
    """What the failures of different tests can have in common. Coarser than a signature."""

    headline: str
    place: str
    """`file:function`; empty where the message alone names the cause."""


def place(failure: Failure) -> tuple[str, str, int]:
    """The cause's type and the repository line that it comes from."""
    frame = next(iter(failure.frames), None)
    return (failure.cause.type, frame.path, frame.line) if frame else (failure.signature, "", 0)


def same_failure(one: Failure, other: Failure) -> bool:
    """Whether the signatures are equal apart from numbers, which vary with the seed."""
    if _NUMBER.sub("", one.signature) == _NUMBER.sub("", other.signature):
        return True
    # A loop that never ends is stopped at another line each time.
    if one.phase == other.phase == "timeout":
        return one.test == other.test
    # pytest writes whole values into the message of a test's own assertion.
    in_test = one.frames and one.frames[0].path == file_of(one.test)
    return bool(in_test) and one.cause.type == "AssertionError" and place(one) == place(other)


def recurrence(failure: Failure, findings: Findings) -> Failure | None:
    """The same test's same failure in another run."""
    same = (f for f in findings.failures if f.test == failure.test and same_failure(f, failure))
    return next(same, None)


def repetition(failure: Failure, findings: Findings) -> Failure | None:
    """The same in another run of the same tree, where the line tells and the message may vary."""
    there = (f for f in findings.failures if f.test == failure.test and place(f) == place(failure))
    return recurrence(failure, findings) or next(there, None)


def cause_of(test: str, raised: Raised) -> Cause:
    frame = innermost_frame([raised])
    headline = _general(raised.type, raised.message)
    if _SAME_EVERYWHERE.match(headline):
        return Cause(headline, "")
    if frame and (raised.type == "AssertionError" or not is_test_path(frame.path)):
        return Cause(headline, _function_in(frame.path, frame.function))
    # Many tests can meet one dead API, but a bare assertion or time-out says nothing of its cause.
    if re.match(r"AssertionError(?:: assert |$)|Failed|\w+$", headline):
        path, _, names = without_parameters(test).partition("::")
        return Cause(headline, _function_in(path, names.rpartition("::")[2]))
    return Cause(headline, "")


def is_cause_of(cause: Cause, signature: str) -> bool:
    """Whether a run's signature names this cause. Only a run knows a method's class."""
    parts = re.fullmatch(r"(\w+)(?: in (.+?\.py):(\S+?))?(?:: (.*))?", signature)
    if parts is None:
        return False
    type, path, function, message = parts.groups("")
    place = _function_in(path, function.rpartition(".")[2])
    return _general(type, message) == cause.headline and cause.place in ("", place)


def shows_error(failure: Failure, error: str) -> bool:
    """Whether the error that a ticket quotes is anywhere in the failure, in any process."""
    parts = _ERROR.fullmatch(error.strip())
    kind, message = (parts["type"], parts["message"] or "") if parts else ("", error)
    # A printed traceback has a hint that the exception itself lacks.
    message = re.sub(r"\w*(\.\.\.|…)\w*|\S*/\S*|Did you (mean|forget).*", " ", message)
    words = _WORD.findall(message)
    names = re.findall(r"'([^\W\d]\w*)'", message) if _NAMING.fullmatch(kind) else []
    seen = [
        f"{raised.type} {' '.join(raised.bases)} {raised.message}"
        for raised in (*failure.chain, *failure.swallowed)
    ]
    for text in (*seen, *failure.output.splitlines()):
        present = set(_WORD.findall(text))
        found = sum(word in present for word in words)
        is_named = kind in text and all(re.search(rf"\b{name}\b", text) for name in names)
        if is_named and found >= _SHARE_OF_WORDS * len(words):
            return True
    # The log's last line may be the wrapper of another launcher, or a time-out's own words.
    return failure.phase in ("timeout", "crash") and bool(
        re.search(r"time.?out|timed out|segm|signal|abort|killed|crash", error, re.IGNORECASE)
    )


def _general(type: str, message: str) -> str:
    """The parameters of one test differ in their numbers, and in what their assertion compared."""
    message = "assert ..." if message.startswith("assert ") else normalise(message)
    return f"{type}: {_BARE_NUMBER.sub('<n>', message)}".removesuffix(": ")


def _function_in(path: str, function: str) -> str:
    """CI machines check a repository out in different folders, so only the file's name counts."""
    return f"{PurePosixPath(path).name}:{function}"
