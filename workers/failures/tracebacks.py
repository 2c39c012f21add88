"""Reads the tracebacks and stack dumps that Python and pytest print."""

import re
from collections.abc import Callable

from fixers.problem import Frame, Raised
from workers.failures.error_lines import error_line

Relative = Callable[[str], str | None]
"""Gives a file's path in the repository, or None for one outside it."""

_HEADER = "Traceback (most recent call last):"
_FRAME = re.compile(r'\s*File "(?P<file>[^"]+)", line (?P<line>\d+)(?:,? in (?P<function>.+))?')
_ERROR = re.compile(r"(?:[\w<>]+\.)*(?P<type>[A-Za-z_]\w*)(?:: ?(?P<message>.*))?")
_LINK = re.compile(r"^(?:During handling of the above|The above exception was the direct)", re.M)
# What torch, mpirun and pytest put before each line of another process's output.
_PREFIX = re.compile(r"^(?:E {3}(?: {4})*(?=\S|  )|\[rank\d+\]: ?|\[\d+,\d+\]<std\w+>: ?)", re.M)
_THREAD = re.compile(r"^(?=(?:Current thread|Thread) 0x)", re.M)
_MACHINERY = ("/_pytest/", "/pluggy/", "<frozen ", "/_repair_bot_guest/")
_PYTEST_FRAME = re.compile(
    r"(?P<file>\S.{0,400}\.py):(?P<line>\d{1,7}):(?: in (?P<function>\S+)| ?\w*)"
)
_DEFINITION = re.compile(r"[> ]   \s{0,40}(?:async )?def (\w+)")
_INSTALLED = re.compile(r"-packages/|/lib/python\d|^<")
_CHILD_FAILED = re.compile(
    r"process|\bworker|\bchild\b|\brank\b|\bserver\b|\bexit(?:ed|\s?code|\s?status)|return\s?code",
    re.IGNORECASE,
)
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
            linked = linked or bool(_LINK.match(line))
        elif found := _FRAME.fullmatch(line):
            frames.append(_frame(found, relative))
        elif frames and (found := _ERROR.fullmatch(line)):
            shown = tuple(filter(_is_shown, frames))
            raised = Raised(type=found["type"], message=found["message"] or "", frames=shown)
            chain, frames, linked = [raised, *(chain if linked else ())], None, False
    return chain


def innermost_cause(report: str, error: str | None, output: str) -> Raised:
    """The cause of a failure in CI, from pytest's report, its summary line and the test's output.

    A traceback that a child process printed counts only if pytest's error mentions a process.
    """
    error_lines = "\n".join(re.findall(r"(?m)^[E>] .*", report))
    of_child = (error_lines, output) if _CHILD_FAILED.search(f"{error} {error_lines}") else ()
    if cause := next(filter(None, map(_python_cause, of_child)), None):
        return cause
    first = _LINK.split(report, maxsplit=1)[0]
    summary = error or "Failed: " + report.strip().rpartition("\n")[2][:200]
    return _pytest_cause(first) or _python_cause(first) or _raised(summary, [])


def dumped_stack(text: str, relative: Relative) -> tuple[Frame, ...]:
    """One thread of a `faulthandler` dump. Those in the repository win, then the current one."""
    threads = sorted(_THREAD.split(text), key=lambda thread: not thread.startswith("Current"))
    frames = ([_frame(found, relative) for found in _FRAME.finditer(t)] for t in threads)
    stacks = [tuple(filter(_is_shown, reversed(stack))) for stack in frames]
    return next((stack for stack in stacks if any(f.in_repository for f in stack)), stacks[0])


def fatal_signal(text: str) -> tuple[str, str] | None:
    """The name and the description of the signal that a dump was made for."""
    found = re.search(r"^Fatal Python error: (.*)", text, re.M)
    if found is None:
        return None
    names = (name for start, name in _SIGNALS.items() if found[1].startswith(start))
    return next(names, "SIGABRT"), found[1]


def _python_cause(text: str) -> Raised | None:
    chain = last_traceback(text, _unless_installed)
    return chain[-1] if chain else None


def _pytest_cause(text: str) -> Raised | None:
    frames, function, error = [], "", None
    for line in text.split("\n"):
        if line.startswith("E "):
            error = error or error_line(line[1:])
        elif found := _PYTEST_FRAME.fullmatch(line):
            frames.append(_frame(found, _unless_installed, function))
            function = ""
        elif definition := _DEFINITION.match(line):
            function = function or definition[1]
    return _raised(error, frames) if error else None


def _unless_installed(path: str) -> str | None:
    """CI's checkout could be anywhere, so all that is not installed counts as the repository."""
    return None if _INSTALLED.search(path) else path


def _raised(error: str, frames: list[Frame]) -> Raised:
    type, _, message = error.partition(": ")
    return Raised(type=type, message=message, frames=tuple(frames))


def _frame(found: re.Match[str], relative: Relative, function: str = "") -> Frame:
    # `faulthandler` writes ASCII.
    escape = re.compile(r"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})")
    file = escape.sub(lambda code: chr(int(code[1] or code[2], 16)), found["file"])
    path = relative(file)
    return Frame(
        path=path or file,
        line=int(found["line"]),
        function=found["function"] or function or "<module>",
        in_repository=path is not None,
    )


def _is_shown(frame: Frame) -> bool:
    return frame.in_repository or not any(part in frame.path for part in _MACHINERY)
