"""Finds the check that raised, following helpers up to the condition that a caller wrote."""

import ast
from typing import NamedTuple

from fixers.analysis.checks import check_before
from fixers.analysis.nodes import nodes_in
from fixers.problem import Failure, Frame, Value
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument, positional
from fixers.syntax.classes import Class, class_around, is_self, member, statements
from fixers.syntax.names import Definition, Function, bindings, last_name, own_nodes, resolve

_HELPER_DEPTH = 4


class FailedCheck(NamedTuple):
    file: SourceFile
    statement: ast.stmt
    condition: ast.expr
    wanted: bool
    """The truth of `condition` that lets the program go on."""
    line: int
    """A line that runs when the check fails, in the scope of `condition`."""
    messages: tuple[Definition, ...] = ()
    caller: Frame | None = None
    instance: Value | None = None
    """The value of `self`."""

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.statement.lineno}"

    @property
    def function(self) -> Function | None:
        return self.file.function_at(self.statement.lineno)

    @property
    def last_line(self) -> int:
        return max(self.line, self.condition.end_lineno or 0)

    @property
    def constructed(self) -> Class | None:
        """The class whose constructor holds the check, and whose every method it thus guards."""
        is_constructor = self.function and self.function.name in ("__init__", "__post_init__")
        return class_around(self.file, self.statement) if is_constructor else None

    def passed_for(self, source: Source, node: ast.AST) -> Definition | None:
        """What the caller wrote for a parameter that the function does not reassign."""
        function = self.function
        if not (isinstance(node, ast.Name) and function and self.caller):
            return None
        file = source[self.caller.path]
        call = _call_at(file, self.caller.line, function.name)
        if not call or [type(b) for b in bindings(function).get(node.id, ())] != [ast.arg]:
            return None
        order = positional(self.file, function)
        passed = argument(call, node.id, order.index(node.id) if node.id in order else None)
        return Definition(file, passed) if passed else None


def failed_check(failure: Failure, source: Source) -> FailedCheck | None:
    """The check behind the innermost cause, if that is one."""
    for raised in failure.chain[::-1]:
        frames = [frame for frame in raised.frames[::-1] if frame.path in source]
        if frames and (check := _check_in(frames[:_HELPER_DEPTH], source, raised.frames[-1])):
            return check
    return None


def _check_in(frames: list[Frame], source: Source, innermost: Frame) -> FailedCheck | None:
    check, helper = None, None
    for frame, caller in zip(frames, [*frames[1:], None], strict=True):
        file = source[frame.path]
        if check:
            passed = check.passed_for(source, check.condition)
            if not passed or not isinstance(passed.node, ast.expr) or source.is_test(frame.path):
                break
            check = _at_call(file, frame.line, passed.node, check.wanted)
        else:
            check = _stopped_at(file, frame.line, helper, is_innermost=frame == innermost)
            function = file.function_at(frame.line)
            if not check and not (function and _always_raises(function)):
                return None
            helper = function
        check = check and _without_not(
            check._replace(caller=caller, instance=frame.locals.get("self"))
        )
    return check


def _without_not(check: FailedCheck) -> FailedCheck:
    while isinstance(check.condition, ast.UnaryOp) and isinstance(check.condition.op, ast.Not):
        check = check._replace(condition=check.condition.operand, wanted=not check.wanted)
    return check


def _always_raises(function: Function) -> bool:
    returns = any(isinstance(node, ast.Return) for node in own_nodes(function))
    return isinstance(function.body[-1], ast.Raise) and not returns


def _call_at(file: SourceFile, line: int, name: str) -> ast.Call | None:
    statement = file.statement_at(line)
    calls = (call for call in nodes_in(statement, ast.Call) if last_name(call) == name)
    return next((call for call in calls if call.lineno <= line <= (call.end_lineno or 0)), None)


def _at_call(file: SourceFile, line: int, condition: ast.expr, wanted: bool) -> FailedCheck | None:
    """The check that a call such as `expect(condition, message)` makes."""
    call = next(node for node in file.ancestors(condition) if isinstance(node, ast.Call))
    statement = file.statement_of(call)
    others = [*call.args, *(item.value for item in call.keywords)]
    messages = tuple(Definition(file, other) for other in others if other is not condition)
    return FailedCheck(file, statement, condition, wanted, line, messages)


def _stopped_at(
    file: SourceFile, line: int, helper: Function | None, is_innermost: bool
) -> FailedCheck | None:
    """The check whose `assert`, `raise` or call of a raising `helper` is at `line`."""
    statement = file.statement_at(line)
    if isinstance(statement, ast.If) and statement.body[-1].lineno == line:
        statement = statement.body[-1]
    match statement:
        case ast.Assert(test, message) if is_innermost and not isinstance(test, ast.Constant):
            messages = (Definition(file, message),) if message else ()
            return FailedCheck(file, statement, test, True, line, messages)
        case ast.Raise(exc=ast.expr() as error) if is_innermost:
            return _guarding(file, statement, line, error)
        case ast.Expr(ast.Call() as call) if helper:
            return _guarding(file, statement, line, call)
        case ast.Expr(ast.Call(args=[condition, *_]) as call) if not is_innermost:
            # A library's own assertion, such as `torch._check(condition)`.
            if (last_name(call) or "").lstrip("_").startswith(("assert", "check")):
                return _at_call(file, line, condition, True)
    return None


def _guarding(file: SourceFile, stop: ast.stmt, line: int, error: ast.expr) -> FailedCheck | None:
    """The `if` that decides whether `stop` runs. The last branch of a dispatch is not a check."""
    parent, messages = file.parents[stop], (Definition(file, error),)
    if guard := check_before(file, stop):
        outer = file.parents[parent]
        if guard.is_else and isinstance(outer, ast.If) and outer.orelse == [parent]:
            return None
        return FailedCheck(file, guard.node, guard.test, guard.is_else, line, messages)
    block = parent.body if isinstance(parent, Function) and stop in parent.body else []
    exits = [s for s in block if isinstance(s, ast.If) and isinstance(s.body[-1], ast.Return)]
    if len(exits) == 1 and not exits[0].orelse:
        return FailedCheck(file, exits[0], exits[0].test, True, line, messages)
    return None


def inside_predicate(
    check: FailedCheck, source: Source, call: ast.expr, wanted: bool
) -> FailedCheck | None:
    """The condition that a one-line predicate returns, if nothing but this check uses it."""
    target = call.func if isinstance(call, ast.Call) else call
    owner = class_around(check.file, call)
    if owner and isinstance(target, ast.Attribute) and is_self(target.value):
        found = member(source, owner, target.attr)
    else:
        found = resolve(source, check.file, target)
    if not found or not isinstance(found.node, Function):
        return None
    name = found.node.name
    uses = [
        node
        for file in source.mentioning(name)
        if not file.is_test
        for node in file.parents
        if isinstance(node, ast.Name | ast.Attribute) and last_name(node) == name
    ]
    match statements(found.node):
        case [ast.Return(ast.expr() as value) as statement] if uses == [target]:
            inner = FailedCheck(found.file, statement, value, wanted, value.lineno, check.messages)
            return _without_not(inner)
    return None
