"""Tells a failure of this machine from a failure of the code."""

import ast
import re
from pathlib import PurePosixPath

from fixers.analysis.checks import check_at
from fixers.problem import Failure
from fixers.source import Source, is_test_path
from fixers.wording import quoted
from workers.failures import faults

# Conditions of a failed check that ask about the machine, and not about the program's state.
_CONDITIONS = {
    r"cuda\.(is_available|device_count|get_device_capability)\(": faults.NEED_GPU,
    r"\b(exists|is_?dir|is_?file|which)\(": faults.NEED_FILES,
    r"\b(environ|getenv)\b": faults.NEED_VARIABLE,
}
_REMOVED_MODULES = {
    "Python 3.10": "formatter parser symbol",
    "Python 3.12": "asynchat asyncore distutils imp smtpd",
    "Python 3.13": "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nntplib pipes sndhdr "
    "sunau telnetlib uu xdrlib",
    "setuptools": "pkg_resources",
}
_TEMPORARY = re.compile(r"pytest-of-|/tmp|/var/folders/")


def may_be_drift(failure: Failure) -> bool:
    """A module or a fixture may be missing because it was dropped, renamed or misspelt."""
    return bool(_missing_module(failure)) or failure.cause.type == "FixtureLookupError"


def _missing_module(failure: Failure) -> str | None:
    """The top-level module that cannot be found. A missing submodule is drift instead."""
    found = re.match(r"No module named '(\w+)'", failure.cause.message)
    return found[1] if found and failure.cause.type == "ModuleNotFoundError" else None


def environment_fault(failure: Failure, source: Source) -> str | None:
    """What this machine lacks and the way out, or None if the code is at fault."""
    if module := _missing_module(failure):
        return f"The module `{module}` cannot be imported. {_way_to_import(module, source)}"
    way_out = _from_message(failure) or _from_file(failure, source) or _from_check(failure, source)
    if way_out is None:
        return None
    return f"The test needs something that is not here: {quoted(failure.headline)}. {way_out}"


def _way_to_import(module: str, source: Source) -> str:
    for path in source.paths:
        root, found, _ = path.partition(f"/{module}/__init__.py")
        if found:
            return f"It is in `{root}`: pass `--pythonpath {root}`."
    for remover, modules in _REMOVED_MODULES.items():
        if module in modules.split():
            return f"{remover} removed it: stop using it, or run the tests with an older release."
    return faults.NEED_PACKAGE


def _from_message(failure: Failure) -> str | None:
    cause = failure.cause
    if (
        cause.type == "KeyError"
        and cause.frames
        and re.search(r"\bos(\.py|>)$", cause.frames[-1].path)
    ):
        return faults.NEED_VARIABLE
    if cause.type == "FixtureLookupError":
        return faults.NEED_PACKAGE
    return None if _is_expectation(failure) else faults.advice_for(cause.message[:2000])


def _from_file(failure: Failure, source: Source) -> str | None:
    """A file that the test did not make, and that the repository does not hold elsewhere."""
    message = failure.cause.message
    if failure.cause.type not in ("FileNotFoundError", "NotADirectoryError"):
        return None
    named = re.search(r"'([^']+)'$", message)
    name = PurePosixPath(named[1]).name if named else None
    tracked = any(PurePosixPath(path).name == name for path in source.paths)
    return None if tracked or _is_made_by_test(failure) else faults.NEED_FILES


def _from_check(failure: Failure, source: Source) -> str | None:
    frame = next(iter(failure.frames), None)
    if not frame or frame.path not in source or _is_expectation(failure):
        return None
    file = source[frame.path]
    check = check_at(file, frame.line)
    # A check whose condition raised an error of its own did not fire.
    is_raise = isinstance(file.statement_at(frame.line), ast.Raise)
    fired = is_raise or failure.cause.type == "AssertionError"
    if not (check and fired) or _is_made_by_test(failure):
        return None
    asked = file.code(check.test)
    return next((way for p, way in _CONDITIONS.items() if re.search(p, asked)), None)


def _is_expectation(failure: Failure) -> bool:
    """Whether a test's own comparison failed: its message only quotes the compared values."""
    in_test = any(is_test_path(frame.path) for frame in failure.frames[:1])
    compares = re.match(r"assert |.* != |Regex pattern", failure.cause.message)
    asks_for_gpu = "cuda" in failure.cause.message.partition("\n")[2]
    return in_test and failure.phase == "call" and bool(compares) and not asks_for_gpu


def _is_made_by_test(failure: Failure) -> bool:
    """Whether the missing path lies in a temporary folder that the test was given."""
    return bool(_TEMPORARY.search(failure.cause.message)) and any(
        name.startswith(("tmp", "temp")) for frame in failure.frames for name in frame.locals
    )
