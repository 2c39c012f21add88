"""Whether two failures, or a failure and a ticket's error, are the same."""

import re

from fixers.lab import Findings
from fixers.node_ids import file_of
from fixers.problem import Failure

_NUMBER = re.compile(r"[-+]?\d[\d.]*(e[-+]?\d+)?")
_WORD = re.compile(r"[^\W\d]{2,}")
_ERROR = re.compile(r"(?:\w+\.)*(?P<type>[A-Z]\w*|error)(?::\s*(?P<message>.*))?", re.DOTALL)
# Logs cut and wrap messages, and values differ between machines.
_SHARE_OF_WORDS = 0.6
# Their messages are mostly stock words, and only the names in quotes tell two of them apart.
_NAMING = re.compile(r"(Attribute|Import|ModuleNotFound|Name|Key|Type)Error")


def place(failure: Failure) -> tuple[str, str, int]:
    """The cause's type and the repository line that it comes from."""
    frame = next(iter(failure.frames), None)
    return (failure.cause.type, frame.path, frame.line) if frame else (failure.signature, "", 0)


def same_failure(one: Failure, other: Failure) -> bool:
    """One signature, but for the numbers in it, which vary with the seed."""
    if _NUMBER.sub("", one.signature) == _NUMBER.sub("", other.signature):
        return True
    # pytest writes whole values into the message of a test's own assertion.
    in_test = one.frames and one.frames[0].path == file_of(one.test)
    return bool(in_test) and one.cause.type == "AssertionError" and place(one) == place(other)


def recurrence(failure: Failure, findings: Findings) -> Failure | None:
    """The same test's same failure in another run."""
    same = (f for f in findings.failures if f.test == failure.test and same_failure(f, failure))
    return next(same, None)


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
