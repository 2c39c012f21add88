"""Reads the tracebacks and stack dumps that Python prints."""

import re
from collections.abc import Callable

from fixers.problem import Frame, Raised

Relative = Callable[[str], str | None]
"""Gives a file's path in the repository, or None for one outside it."""

_HEADER = "Traceback (most recent call last):"
_FRAME = re.compile(r'\s*File "(?P<file>[^"]+)", line (?P<line>\d+)(?:,? in (?P<function>.+))?')
_ERROR = re.compile(r"(?:[\w<>]+\.)*(?P<type>[A-Za-z_]\w*)(?:: ?(?P<message>.*))?")
_LINK = ("During handling of the above exception", "The above exception was the direct cause")
# What torch, mpirun and pytest put before each line of another process's output.
_PREFIX = re.compile(r"^(?:E {3}(?: {4})*(?=\S|  )|\[rank\d+\]: ?|\[\d+,\d+\]<std\w+>: ?)", re.M)
_THREAD = re.compile(r"^(?=(?:Current thread|Thread) 0x)", re.M)
_MACHINERY = ("/_pytest/", "/pluggy/", "<frozen ", "/_repair_bot_agent/")
_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating": "SIGFPE",
}


def last_traceback(text: str, relative: Relative) -> list[Raised]:
    """The last exception in `text` and its causes, the innermost last."""
    chain: list[Raised] = []
    frames: list[Frame] | None = None
    linked = False
    for line in _PREFIX.sub("", text).splitlines():
        if line.endswith(_HEADER):
            frames = []
        elif frames is None:
            linked = linked or line.startswith(_LINK)
        elif found := _FRAME.fullmatch(line):
            frames.append(_frame(found, relative))
        elif frames and (found := _ERROR.fullmatch(line)):
            shown = tuple(filter(_is_shown, frames))
            raised = Raised(type=found["type"], message=found["message"] or "", frames=shown)
            chain, frames, linked = [raised, *(chain if linked else ())], None, False
    return chain


def dumped_stack(text: str, relative: Relative) -> tuple[Frame, ...]:
    """The telling thread of a `faulthandler` dump: the current one, if it is in the repository."""
    threads = sorted(_THREAD.split(text), key=lambda thread: not thread.startswith("Current"))
    stacks = [
        tuple(filter(_is_shown, (_frame(found, relative) for found in _FRAME.finditer(thread))))[
            ::-1
        ]
        for thread in threads
    ]
    return next((stack for stack in stacks if any(f.in_repository for f in stack)), stacks[0])


def fatal_signal(text: str) -> tuple[str, str] | None:
    """The name and the description of the signal that a dump was made for."""
    found = re.search(r"^Fatal Python error: (.*)", text, re.M)
    if found is None:
        return None
    names = (name for start, name in _SIGNALS.items() if found[1].startswith(start))
    return next(names, "SIGABRT"), found[1]


def _frame(found: re.Match[str], relative: Relative) -> Frame:
    # `faulthandler` writes ASCII.
    escape = re.compile(r"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})")
    file = escape.sub(lambda code: chr(int(code[1] or code[2], 16)), found["file"])
    path = relative(file)
    return Frame(
        path=path or file,
        line=int(found["line"]),
        function=found["function"] or "<module>",
        in_repository=path is not None,
    )


def _is_shown(frame: Frame) -> bool:
    return frame.in_repository or not any(part in frame.path for part in _MACHINERY)
