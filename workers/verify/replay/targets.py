"""Chooses the functions to replay, and the tests whose calls of them are recorded."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.compiled import is_compiled
from fixers.lab import Result
from fixers.node_ids import without_parameters
from fixers.source import Source
from fixers.syntax.names import Function, body_lines
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import FileDiff, functions_in
from workers.verify.replay.changes import CodeChange, bound_by, readers

_MOST_FAILING, _MOST_RELATED, _SECONDS_FOR_RELATED = 4, 6, 2.0
_MOST_LITERALS, _LONGEST_LITERAL = 24, 24


class Callee(NamedTuple):
    path: str
    name: str

    def function_in(self, source: Source) -> Function | None:
        return functions_in(source[self.path]).get(self.name) if self.path in source else None

    def is_compiled(self, source: Source) -> bool:
        function = self.function_in(source)
        return function is not None and is_compiled(source[self.path], function)


def product_changes(context: StaticContext) -> Iterator[tuple[FileDiff, CodeChange]]:
    return ((file, CodeChange.of(file.old, file.new)) for file in context.product)


def find_targets(context: StaticContext) -> list[Callee]:
    """The changed functions, then those that read a name that changed outside a function."""
    changes, diff = list(product_changes(context)), context.diff
    found = [Callee(file.path, name) for file, change in changes for name in change.functions]
    for file, change in changes:
        # Another module's reader of a wholly new name, or of an import, is changed itself.
        offered = {
            name
            for scope, node in (*change.removed, *(one for one in change.added if one[0]))
            if not isinstance(node, ast.Import | ast.ImportFrom)
            for name in bound_by(node)
        }
        if change.names and file.path in diff.after:
            found += [Callee(file.path, name) for name in readers(file.new, change.names)]
        for other in diff.after.mentioning(*offered) if offered else ():
            if not diff.after.is_test(other.path):
                found += [Callee(other.path, name) for name in readers(other, offered)]
    return [target for target in dict.fromkeys(found) if target.function_in(diff.before)]


def traced_paths(context: RunContext) -> list[str]:
    paths = [*context.diff.paths, *(context.culprit.paths if context.culprit else ())]
    return [path for path in dict.fromkeys(paths) if path.endswith(".py")]


def literals(target: Callee, context: StaticContext) -> list[object]:
    """The numbers and short strings in any version of the function, or in a changed constant."""
    sources = filter(None, (context.diff.after, context.diff.before, context.last_good))
    nodes: list[ast.AST] = [f for source in sources if (f := target.function_in(source))]
    for _, change in product_changes(context):
        nodes += [node for _, node in (*change.added, *change.removed)]
    values = (n.value for node in nodes for n in ast.walk(node) if isinstance(n, ast.Constant))
    wanted: list[object] = [
        value
        for value in values
        if (isinstance(value, str) and len(value) <= _LONGEST_LITERAL)
        or (isinstance(value, int | float) and abs(value) < 2**63)
    ]
    return list(dict.fromkeys(wanted))[:_MOST_LITERALS]


def choose_tests(targets: list[Callee], context: RunContext) -> tuple[str, ...]:
    """Some failing tests, then quick related ones that between them run the most lines."""
    goal, after = context.goal, context.suite_runs.after
    failing = goal.selection[: len(goal.predecessors) + _MOST_FAILING] if goal else ()
    wanted = {
        (target.path, line)
        for target in targets
        if (function := target.function_in(context.diff.after))
        for line in body_lines(function)
    }

    def reach(result: Result) -> set[tuple[str, int]]:
        return wanted & {(path, n) for path, lines in result.executed.items() for n in lines}

    results = after.results if after else ()
    passed = [r for r in results if r.status == "passed" and r.test not in failing]
    # Only the patch's files are traced, so any test may reach a function in another.
    is_traced = all(target.path in context.diff.paths for target in targets)
    left = {r.test: (reach(r), r.seconds) for r in passed if reach(r) or not is_traced}
    chosen: list[str] = []
    covered: set[tuple[str, int]] = set()
    seconds = _SECONDS_FOR_RELATED
    while len(chosen) < _MOST_RELATED and (fit := [t for t in left if left[t][1] <= seconds]):
        functions = {without_parameters(test) for test in chosen}
        best = max(
            fit, key=lambda t: (len(left[t][0] - covered), without_parameters(t) not in functions)
        )
        lines, took = left.pop(best)
        chosen.append(best)
        covered |= lines
        seconds -= took
    return (*failing, *chosen)
