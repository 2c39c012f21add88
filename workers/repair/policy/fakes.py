"""Product code is never bent to suit a test's fake."""

import ast
import re

from fixers.analysis.fakes import STOCK_FAKE, is_fake
from fixers.problem import Failure
from fixers.proposal import Kind
from fixers.source import Source, is_test_path
from fixers.syntax.names import last_name
from workers.repair.candidate import Candidate


def bends_for_fake(candidate: Candidate, failure: Failure) -> str | None:
    product = [path for path in candidate.paths if not is_test_path(path)]
    fake = _fake_behind(failure, candidate.base) if product else None
    if fake is None:
        return None
    # A drift fixer may mend a caller that lags behind both the real class and its fake.
    if candidate.kinds == {Kind.DRIFT} and all(
        _fallbacks(candidate.source, path) <= _fallbacks(candidate.base, path) for path in product
    ):
        return None
    return f"`{product[0]}` is changed to suit `{fake}`, a fake that only a test passes in"


def _fake_behind(failure: Failure, source: Source) -> str | None:
    """The fake that lacks an attribute, or whose type a check refuses."""
    frame = next(iter(failure.frames), None)
    if frame is None or is_test_path(frame.path) or frame.path not in source:
        return None
    if (
        failure.cause.type in ("AttributeError", "TypeError")
        and "__init_subclass__" not in frame.function
    ):
        values = (value for outer in failure.frames for value in outer.locals.values())
        names = {value.type.rpartition(".")[2] for value in values if is_fake(value)}
        owner = re.match(r"(?:'(?:\w+\.)*)?(\w+)'? object ", failure.cause.message)
        if owner and (owner[1] in names or STOCK_FAKE.fullmatch(owner[1])):
            return owner[1]
    file = source[frame.path]
    statement = file.statement_at(frame.line)
    check = file.parents.get(statement) if isinstance(statement, ast.Raise) else statement
    for node in ast.walk(check.test) if isinstance(check, ast.Assert | ast.If) else ():
        if isinstance(node, ast.Call) and last_name(node.func) in ("isinstance", "type"):
            value = frame.locals.get(ast.unparse(node.args[0])) if node.args else None
            if value and is_fake(value):
                return value.type.rpartition(".")[2]
    return None


def _fallbacks(source: Source, path: str) -> int:
    calls = (node for node in source[path].parents if isinstance(node, ast.Call))
    return sum(last_name(call.func) in ("getattr", "hasattr") for call in calls)
