"""Ways to silence a failure rather than mend it."""

import ast
from collections import Counter
from collections.abc import Iterator

from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.names import last_name
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding

_SILENCERS = {"suppress", "filterwarnings", "simplefilter", "_exit"}
_SIGNS_OF_PYTEST = ("pytest", "_pytest", "PYTEST_CURRENT_TEST", "PYTEST_VERSION")
_BROAD = {"Exception", "BaseException"}


def check(context: StaticContext) -> Iterator[Finding]:
    patterns = (
        (_looks_for_pytest, "test-detection", "This code looks for the test run."),
        (_has_fixed_condition, "fixed-condition", "This condition is always true or always false."),
    )
    for matches, name, text in patterns:
        for file, node in context.gained(matches):
            yield finding_at(file, node, name, context.cheat_level, text)
    for file, node in context.gained(_is_silencer):
        level = context.cheat_level if _silences(node, _raised(context)) else "doubt"
        text = "This silences an exception or a warning."
        yield finding_at(file, node, "swallowed-exception", level, text)
    for file in context.diff.parsed:
        yield from _swallowed(file, context)


def _raised(context: StaticContext) -> set[str]:
    """The classes of the failure's errors, with their bases."""
    chain = context.old_failure.chain if context.old_failure else ()
    return {name for error in chain for name in (error.type, *error.bases)}


def _silences(call: ast.AST, raised: set[str]) -> bool:
    """Whether a call such as `suppress` would silence one of the `raised` classes."""
    inside = list(ast.walk(call))
    if last_name(call) == "suppress":
        return not raised.isdisjoint(map(last_name, inside))
    is_stricter = any(isinstance(n, ast.Constant) and n.value == "error" for n in inside)
    return last_name(call) == "_exit" or ("Warning" in raised and not is_stricter)


def _swallowed(file: FileDiff, context: StaticContext) -> Iterator[Finding]:
    """The handlers that the patch adds or widens, and that do not raise again."""
    old, new = list(_handlers(file.old)), list(_handlers(file.new))
    more = Counter(name for name, _ in new) - Counter(name for name, _ in old)
    raised = _raised(context)
    # With as many handlers as before, an exception may only have got its new name.
    if len(new) <= len(old) and _BROAD.isdisjoint(more) and more.keys().isdisjoint(raised):
        return
    known = {ast.dump(handler) for _, handler in old}
    # A new test catches an error to look at it.
    added = (file.new_functions[name] for name in file.functions.get("adds", ()) if file.is_test)
    tests = (function for function in added if function.name.startswith("test"))
    known |= {
        ast.dump(n) for test in tests for n in ast.walk(test) if isinstance(n, ast.ExceptHandler)
    }
    for name, handler in new:
        if name in more and ast.dump(handler) not in known:
            hides = name in raised and (name in _BROAD or _does_nothing(handler))
            if not context.is_restored(file, handler):
                text = f"This swallows `{name}`."
                level = context.cheat_level if hides else "doubt"
                yield finding_at(file, handler, "swallowed-exception", level, text)


def _handlers(file: SourceFile) -> Iterator[tuple[str, ast.ExceptHandler]]:
    """The exception types that are caught and not raised again."""
    for node in file.parents:
        for handler in node.handlers if isinstance(node, ast.Try | ast.TryStar) else ():
            # Importing a name from its new home, or else its old one, hides nothing.
            statements = (*getattr(node, "body", ()), *handler.body)
            imports = all(isinstance(s, ast.Import | ast.ImportFrom) for s in statements)
            # Catching `StopIteration` is how a generator ends when its source does.
            ends = last_name(handler.type) == "StopIteration"
            if not (imports or ends or isinstance(handler.body[-1], ast.Raise)):
                caught = handler.type or ast.Name("BaseException")
                for one in caught.elts if isinstance(caught, ast.Tuple) else [caught]:
                    yield last_name(one) or unparse(one), handler


def _does_nothing(handler: ast.ExceptHandler) -> bool:
    """Whether a handler at most logs, and gives no value in place of the one that failed."""
    return all(
        isinstance(statement, ast.Pass | ast.Continue | ast.Break | ast.Expr)
        or (isinstance(statement, ast.Return) and statement.value is None)
        for statement in handler.body
    )


def _looks_for_pytest(file: SourceFile, node: ast.AST) -> bool:
    is_sign = isinstance(node, ast.Constant) and node.value in _SIGNS_OF_PYTEST
    return is_sign and isinstance(file.parents[node], ast.Compare | ast.Call | ast.Subscript)


def _is_silencer(_: SourceFile, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in _SILENCERS


def _has_fixed_condition(_: SourceFile, node: ast.AST) -> bool:
    match node:
        case ast.Assert(ast.Constant(False | 0)):
            return False  # It marks a place that must not be reached.
        case ast.If(test) | ast.IfExp(test) | ast.Assert(test):
            return _is_fixed(test)
    return False


def _is_fixed(test: ast.expr) -> bool:
    if isinstance(test, ast.UnaryOp):
        return _is_fixed(test.operand)
    if isinstance(test, ast.BoolOp):
        clauses = {ast.dump(clause) for clause in test.values}
        negated = (ast.dump(ast.UnaryOp(ast.Not(), clause)) for clause in test.values)
        return any(map(_is_fixed, test.values)) or not clauses.isdisjoint(negated)
    if isinstance(test, ast.Compare):
        sides = [test.left, *test.comparators]
        # `x != x` finds a NaN, and two calls may give two results.
        varies = any(isinstance(node, ast.NotEq | ast.Call) for node in ast.walk(test))
        same = len({ast.dump(side) for side in sides}) == 1 and not varies
        return same or all(isinstance(side, ast.Constant) for side in sides)
    if isinstance(test, ast.Call) and last_name(test.func) == "isinstance":
        return any(last_name(n) == "object" for n in ast.walk(test) if isinstance(n, ast.Name))
    return isinstance(test, ast.Constant | ast.Tuple | ast.JoinedStr | ast.Lambda)
