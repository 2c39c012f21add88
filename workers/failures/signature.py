"""Names a failure by its cause, so that two runs or two tests with one cause get one name.

Signatures are stored with groups of tickets, so their format must not change.
"""

import re
from collections.abc import Sequence

from fixers.problem import Frame, Raised

_LONGEST = 300
_WRAPPERS = frozenset({"CalledProcessError", "ProcessExitedException", "ChildFailedError"})
_VARYING = [
    (re.compile(pattern, re.IGNORECASE), stand_in)
    for pattern, stand_in in (
        (r"\x1b\[[0-9;]*m", ""),
        (r"\b0x[0-9a-f]{5,}\b", "<address>"),
        (r"\bid='\d+'", "id=<address>"),
        (r"\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b", "<id>"),
        (r"(?<![\w.])(/private)?(/tmp|/var/tmp|/var/folders|/dev/shm)/[^\s'\",:)\]]*", "<tmp>"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]*", "<time>"),
        (r"(?<![a-z])(rank|pid|port|process|worker|thread|gpu|cuda)([ =:#_-]{0,2})\d+", r"\1\2<n>"),
        (r"(localhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[::1?\])(:|', )\d{2,5}\b", r"\1\2<n>"),
        (r"\b\d+(\.\d+)? ?([KMGT]iB)\b", "<size>"),
        # Tests draw random data, so its values differ from seed to seed.
        (r"\b(tensor|array)\(\[[^()]*\)?", r"\1(...)"),
        (r"(?<![\w.])-?\d+\.\d{3,}(e[+-]?\d+)?(?![\w.])", "<float>"),
    )
]
_SET = re.compile(r"\{([^{}:]*)\}")


def normalise(message: str) -> str:
    """The first line of `message`, without what differs between runs of one failure."""
    line = message.strip().partition("\n")[0][: 4 * _LONGEST]
    for pattern, stand_in in _VARYING:
        line = pattern.sub(stand_in, line)
    line = _SET.sub(_in_order, line)
    return " ".join(line.split())[:_LONGEST]


def signature(chain: Sequence[Raised], output: str = "") -> str:
    """The innermost cause's type, repository function and message.

    Where all that is known is that a process failed, the end of its `output` tells causes apart.
    """
    cause = chain[-1]
    frame = innermost_frame(chain)
    place = f" in {frame.path}:{frame.function}" if frame else ""
    message = normalise(cause.message)
    if cause.type in _WRAPPERS and output.strip():
        message += " " + normalise(output.strip().rpartition("\n")[2])
    return f"{cause.type}{place}: {message}".removesuffix(": ")


def innermost_frame(chain: Sequence[Raised]) -> Frame | None:
    """The last line of the repository that the exceptions passed through."""
    frames = (frame for raised in reversed(chain) for frame in reversed(raised.frames))
    return next((frame for frame in frames if frame.in_repository), None)


def _in_order(literal: re.Match[str]) -> str:
    """A set prints in hash order, and one that was shortened shows any of its members."""
    return "{...}" if "..." in literal[1] else "{" + ", ".join(sorted(literal[1].split(", "))) + "}"
