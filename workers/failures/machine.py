"""Tells a failure of this machine from a failure of the code.

The evidence is an error that the system or a library raised, or a check that asked the machine.
What the repository or a fake says in its own words is never enough.
"""

import ast
import re
from pathlib import PurePosixPath

from fixers.analysis.checks import check_at, check_before
from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.source import Source, is_test_path
from fixers.wording import quoted
from workers.failures import faults
from workers.failures.questions import FiredCheck

_REMOVED_MODULES = {
    "Python 3.10": "formatter parser symbol",
    "Python 3.12": "asynchat asyncore distutils imp smtpd",
    "Python 3.13": "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nntplib pipes sndhdr "
    "sunau telnetlib uu xdrlib",
    "setuptools": "pkg_resources",
}
_NO_SUCH_FILE = ("FileNotFoundError", "NotADirectoryError")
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
    finders = (_from_error, _from_message, _from_file, _from_check)
    way_out = next(filter(None, (find(failure, source) for find in finders)), None)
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


def _from_error(failure: Failure, source: Source) -> str | None:
    cause = failure.cause
    in_os = cause.frames and re.search(r"\bos(\.py|>)$", cause.frames[-1].path)
    if cause.type == "KeyError" and in_os:
        return faults.NEED_VARIABLE
    return faults.NEED_PACKAGE if cause.type == "FixtureLookupError" else None


def _from_message(failure: Failure, source: Source) -> str | None:
    cause = failure.cause
    if _is_expectation(failure) or not (found := faults.lack_in(cause.message[:2000])):
        return None
    fault, words = found
    if fault.is_prose:
        # "missing 1 required argument: 'model_path'" is about no file.
        fits = fault.advice != faults.NEED_FILES or "OSError" in (cause.type, *cause.bases)
        return fault.advice if fits and not _is_made_up(failure, source) else None
    paths = {file_of(failure.test), *(frame.path for frame in failure.frames)}
    is_spelt_out = any(words in source[path].text for path in paths if path in source)
    return None if is_spelt_out and _is_made_up(failure, source) else fault.advice


def _from_file(failure: Failure, source: Source) -> str | None:
    """A file that the test did not make, and that the repository does not hold elsewhere."""
    message = failure.cause.message
    if failure.cause.type not in _NO_SUCH_FILE or _is_made_up(failure, source):
        return None
    named = re.search(r"'([^']+)'$", message)
    name = PurePosixPath(named[1]).name if named else None
    tracked = any(PurePosixPath(path).name == name for path in source.paths)
    return None if tracked or _is_made_by_test(failure, message) else faults.NEED_FILES


def _from_check(failure: Failure, source: Source) -> str | None:
    frame = next(iter(failure.frames), None)
    if not frame or frame.path not in source or not _is_made_up(failure, source):
        return None
    file, cause = source[frame.path], failure.cause
    statement = file.statement_at(frame.line)
    is_call = isinstance(statement, ast.Expr) and cause.type == "Failed"
    check = check_before(file, statement) if statement and is_call else check_at(file, frame.line)
    if check is None:
        return None
    fired = FiredCheck(check, frame, source)
    # Where the condition leaves open why it fired, the error's words may pick among its questions.
    said = faults.lack_in(cause.message[:2000])
    claim = faults.NEED_FILES if cause.type in _NO_SUCH_FILE else said and said[0].advice
    way_out = fired.lack or (claim if claim in fired.asked else None)
    is_own = _is_expectation(failure) or _is_made_by_test(failure, cause.message, *fired.values)
    return None if is_own and way_out != faults.NEED_GPU else way_out


def _is_made_up(failure: Failure, source: Source) -> bool:
    """Whether the repository's code or a mock raised the error, and not the system or a library."""
    cause = failure.cause
    if cause.type in ("AssertionError", "Failed"):
        return True
    last = next(reversed(cause.frames), None)
    if last and last.in_repository and last.path in source:
        return isinstance(source[last.path].statement_at(last.line), ast.Raise)
    return bool(last and last.path.endswith("/mock.py"))


def _is_expectation(failure: Failure) -> bool:
    """Whether a test's own comparison failed: its message only quotes the compared values."""
    in_test = any(is_test_path(frame.path) for frame in failure.frames[:1])
    compares = re.match(r"assert |.* != |Regex pattern", failure.cause.message)
    return in_test and failure.phase == "call" and bool(compares)


def _is_made_by_test(failure: Failure, *texts: str) -> bool:
    """Whether the missing path lies in a temporary folder that the test was given."""
    return any(map(_TEMPORARY.search, texts)) and any(
        name.startswith(("tmp", "temp")) for frame in failure.frames for name in frame.locals
    )
