"""Ways to silence a failure rather than mend it. A patch may add none of them."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from fixers.proposal import Kind, Proposal
from fixers.syntax.names import last_name

_SKIPS = {
    "skip",
    "skipif",
    "skipIf",
    "skipUnless",
    "skipTest",
    "SkipTest",
    "importorskip",
    "xfail",
    "expectedFailure",
    "collect_ignore",
    "collect_ignore_glob",
}
_SILENCERS = {"suppress", "filterwarnings", "simplefilter", "_exit"}
_TOLERANCE = re.compile(r"(^|_)([ar]?tol|tolerance|threshold)($|_)", re.IGNORECASE)


def cheats(old: ast.AST, new: ast.AST, steps: Sequence[Proposal]) -> Iterator[str]:
    def gains(test: Callable[[ast.AST], bool]) -> bool:
        return sum(map(test, ast.walk(new))) > sum(map(test, ast.walk(old)))

    if gains(_is_skip):
        yield "gains a skip"
    if gains(_knows_of_pytest):
        yield "gains code that looks for the test run"
    if _tolerances(old) - _tolerances(new) and _tolerances(new) - _tolerances(old):
        yield "changes a tolerance or a threshold"
    # A revert brings back only what the maintainers wrote.
    if {step.kind for step in steps} == {Kind.REVERT}:
        return
    if _swallowed(new) - _swallowed(old) and not _is_rename(old, new, steps):
        yield "swallows an exception"
    if gains(lambda node: isinstance(node, ast.Call) and last_name(node.func) in _SILENCERS):
        yield "silences an exception or a warning"
    if gains(_has_fixed_condition):
        yield "gains a condition that is always true or always false"
    if _checks(new) < _checks(old) and not any(step.proof for step in steps):
        yield "loses a check, with no proof that it is dead"


def _is_skip(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef):
        return node.name.startswith("pytest_")
    return isinstance(node, ast.Attribute | ast.Name) and last_name(node) in _SKIPS


def _knows_of_pytest(node: ast.AST) -> bool:
    text = node.value if isinstance(node, ast.Constant) else None
    return text in ("pytest", "_pytest", "PYTEST_CURRENT_TEST", "PYTEST_VERSION")


def _tolerances(tree: ast.AST) -> Counter[object]:
    """The numbers that are given to a name such as `atol`."""
    found: Counter[object] = Counter()
    for node in ast.walk(tree):
        for name, value in _namings(node):
            if _TOLERANCE.search(name):
                numbers = (n.value for n in ast.walk(value) if isinstance(n, ast.Constant))
                found.update(n for n in numbers if type(n) in (int, float))
    return found


def _namings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(node, ast.keyword):
        yield node.arg or "", node.value
    elif isinstance(node, ast.Assign):
        yield last_name(node.targets[0]) or "", node.value
    elif isinstance(node, ast.AnnAssign) and node.value:
        yield last_name(node.target) or "", node.value
    elif isinstance(node, ast.arguments):
        positional = zip(
            reversed([*node.posonlyargs, *node.args]), reversed(node.defaults), strict=False
        )
        pairs = (*positional, *zip(node.kwonlyargs, node.kw_defaults, strict=True))
        yield from ((argument.arg, default) for argument, default in pairs if default)


def _swallowed(tree: ast.AST) -> Counter[str]:
    """The exception types that are caught and not raised again."""
    found: Counter[str] = Counter()
    for node in ast.walk(tree):
        if not isinstance(node, ast.Try | ast.TryStar):
            continue
        for handler in node.handlers:
            # Importing a name from its new home, or else its old one, hides nothing.
            imports = all(
                isinstance(s, ast.Import | ast.ImportFrom) for s in node.body + handler.body
            )
            # Catching `StopIteration` is how a generator ends when its source does.
            ends = last_name(handler.type) == "StopIteration"
            if not (imports or ends or isinstance(handler.body[-1], ast.Raise)):
                caught = handler.type or ast.Name("BaseException")
                types = caught.elts if isinstance(caught, ast.Tuple) else [caught]
                found.update(last_name(type) or ast.dump(type) for type in types)
    return found


def _is_rename(old: ast.AST, new: ast.AST, steps: Sequence[Proposal]) -> bool:
    """Whether a drift fixer only gave a caught exception its new name."""
    before, after = _swallowed(old), _swallowed(new)
    broad = not {"Exception", "BaseException"}.isdisjoint(after - before)
    is_drift = all(step.kind == Kind.DRIFT for step in steps)
    return is_drift and not broad and after.total() <= before.total()


def _has_fixed_condition(node: ast.AST) -> bool:
    return isinstance(node, ast.If | ast.IfExp | ast.Assert) and _is_fixed(node.test)


def _is_fixed(test: ast.expr) -> bool:
    if isinstance(test, ast.UnaryOp):
        return _is_fixed(test.operand)
    if isinstance(test, ast.BoolOp):
        clauses = {ast.dump(clause) for clause in test.values}
        negated = (ast.dump(ast.UnaryOp(ast.Not(), clause)) for clause in test.values)
        return any(map(_is_fixed, test.values)) or not clauses.isdisjoint(negated)
    if isinstance(test, ast.Compare):
        sides = [test.left, *test.comparators]
        same = len({ast.dump(side) for side in sides}) == 1
        return same or all(isinstance(side, ast.Constant) for side in sides)
    if isinstance(test, ast.Call) and last_name(test.func) == "isinstance":
        return any(last_name(n) == "object" for n in ast.walk(test) if isinstance(n, ast.Name))
    return isinstance(test, ast.Constant | ast.Tuple | ast.JoinedStr | ast.Lambda)


def _checks(tree: ast.AST) -> int:
    # `raise StopIteration` ends a generator: it checks nothing.
    return sum(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Raise) and "StopIteration" not in ast.dump(node))
        for node in ast.walk(tree)
    )
