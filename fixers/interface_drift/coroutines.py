"""Brings callers and fakes up to date with a function that became a coroutine, or ceased to."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.fakes import fakes_in
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.mismatch import calls_of
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.history import Revision
from fixers.syntax.imports import add_import, reference
from fixers.syntax.names import Function, Scope, dotted, is_generator, last_name

_TAKES_COROUTINE = re.compile(r".*(run|task|gather|wait|future|shield|complete|soon|sync).*")
_NOT_AWAITABLE = re.compile(r"can't be used in 'await'|object can't be awaited")


def proposals(context: FailureContext) -> Iterator[Proposal]:
    for callee, function, before, revision in context.changed_functions(_is_async):
        if _is_async(function) == _is_async(before) or is_generator(function):
            continue
        name, edits = function.name, list[Edit]()
        for file, call in calls_of(context, callee):
            if not _is_async(function):
                edits += _without_await(context, file, call)
            elif _lacks_await(context, revision, file, call) and not expects_error(file, call):
                edits += _with_await(context, file, call)
        if _is_async(function) and _NOT_AWAITABLE.search(context.failure.cause.message):
            edits += [edit for file in context.test_files for edit in _fakes(context, file, name)]
        became = "became" if _is_async(function) else "ceased to be"
        yield from proposal(
            f"Follow `{name}`, which {became} a coroutine",
            f"`{name}` {became} a coroutine in {revision.label}, and some code lags behind.",
            "Await its calls, and make its fakes awaitable."
            if _is_async(function)
            else "Do not await its calls.",
            edits,
        )


def _is_async(function: Function) -> bool:
    return isinstance(function, ast.AsyncFunctionDef)


def _lacks_await(
    context: FailureContext, revision: Revision, file: SourceFile, call: ast.Call
) -> bool:
    if _is_consumed(file, call):
        return False
    outer, scope = file.parents[call], file.function_at(call.lineno)
    holder = dotted(outer.targets[0]) if isinstance(outer, ast.Assign) else None
    reads = (n for n in ast.walk(scope or outer) if holder and dotted(n) == holder)
    if any(_is_consumed(file, read) for read in reads):
        return False
    # Later code may keep a coroutine in a list on purpose.
    is_kept = isinstance(outer, ast.List | ast.ListComp | ast.GeneratorExp | ast.Call | ast.Tuple)
    is_direct = not is_kept or (last_name(outer) or "").startswith("assert")
    return context.predates(revision, file, call) or (is_direct and context.ran(file, call))


def _is_consumed(file: SourceFile, node: ast.AST) -> bool:
    """Whether a value is awaited, or handed to something that runs coroutines."""
    for outer in file.ancestors(node):
        if isinstance(outer, ast.Await):
            return outer.value is node
        if isinstance(outer, ast.Call):
            is_argument = node not in ast.walk(outer.func)
            return is_argument and bool(_TAKES_COROUTINE.fullmatch(last_name(outer) or ""))
    return False


def _with_await(context: FailureContext, file: SourceFile, call: ast.Call) -> list[Edit]:
    outer, role = file.parents[call], context.role(file, call)
    scope = next(n for n in file.ancestors(call) if isinstance(n, Scope | ast.GeneratorExp))
    if isinstance(scope, ast.AsyncFunctionDef):
        if isinstance(outer, ast.Attribute | ast.Subscript) and outer.value is call:
            return [file.replace(call, f"(await {file.code(call)})", role)]
        start = file.span(call)[0]
        return [file.edit(start, start, "await ", role)]
    # A plain function of the product may be called from a running loop, where this would fail.
    if file.is_test and isinstance(scope, ast.FunctionDef) and scope.name.startswith("test"):
        text = f"asyncio.run({file.code(call)})"
        return [file.replace(call, text, role), *add_import(file, "asyncio")]
    return []


def _without_await(context: FailureContext, file: SourceFile, call: ast.Call) -> list[Edit]:
    outer = file.parents[call]
    is_run = isinstance(outer, ast.Call) and dotted(outer.func) == "asyncio.run"
    if isinstance(outer, ast.Await | ast.Call) and (is_run or isinstance(outer, ast.Await)):
        return [file.replace(outer, file.code(call), context.role(file, call))]
    return []


def _fakes(context: FailureContext, file: SourceFile, name: str) -> Iterator[Edit]:
    """Make a stub's method a coroutine, and a mock's an `AsyncMock`."""
    for fake in fakes_in(context.source, file):
        node, value = fake.attributes.get(name), fake.value_of(name)
        if node not in file.parents or not context.ran(file, fake.node):
            continue
        if isinstance(node, ast.FunctionDef):
            start = file.span(node)[0]
            yield file.edit(start, start, "async ", context.role(file, node.body[-1]))
        elif node and (
            spelt := reference(context.source, file, node, "unittest.mock", "AsyncMock")
        ):
            (mock, imports), statement = spelt, file.statement_of(node)
            setting = file.parents[node]
            if isinstance(value, ast.Lambda):
                yield file.replace(value, f"{mock}(side_effect={file.code(value)})")
            elif isinstance(value, ast.Call) and last_name(value) in ("Mock", "MagicMock"):
                yield file.replace(value.func, mock)
            elif isinstance(setting, ast.Attribute) and isinstance(statement, ast.Assign):
                given = f"{mock}({setting.attr}={file.code(statement.value)})"
                yield file.replace(statement, f"{file.code(setting.value)} = {given}")
            else:
                continue
            yield from imports
