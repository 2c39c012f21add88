"""Rewrites one call from a function's former parameters to those of today."""

import ast
from dataclasses import dataclass, field

from fixers.analysis.signatures import signature_of
from fixers.interface_drift.arguments import NewParameter, is_implied
from fixers.interface_drift.carrying import MovedCode
from fixers.interface_drift.context import FailureContext
from fixers.interface_drift.mismatch import passes_self
from fixers.interface_drift.successors import Rename, guessed, is_converted, renamed_in
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import (
    add_argument,
    keyword,
    name_argument,
    parameters,
    positional,
    remove_argument,
    rename,
    takes_self,
    unfilled,
    unpacks,
)
from fixers.syntax.declining import Decline
from fixers.syntax.history import Revision
from fixers.syntax.names import Definition, Function


@dataclass
class SignatureChange:
    """How a function's parameters differ from those that its callers were written for."""

    context: FailureContext
    callee: Definition
    function: Function
    revision: Revision | None
    choice: int = 0
    """Which to pass, where a new parameter has several possible values."""
    has_more_choices: bool = False
    steps: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def now(self) -> list[str]:
        return positional(self.callee.file, self.function)

    @property
    def before(self) -> Function | None:
        return self.revision and signature_of(self.revision.before)

    @property
    def was(self) -> list[str]:
        """The former positional parameters. With no history, any parameter may have been one."""
        skip = takes_self(self.callee.file, self.function)
        if self.before:
            return positional(self.callee.file, self.before)[skip:]
        return list(parameters(self.function))[skip:]

    def rewrite(self, file: SourceFile, call: ast.Call) -> list[Edit]:
        """Raises `Decline` where the call's meaning cannot be kept."""
        role = self.context.role(file, call)
        values = call.args[passes_self(call) :]
        if len(values) > len(self.was) or any(isinstance(one, ast.Starred) for one in values):
            name = self.function.name
            raise Decline(f"{file.path}:{call.lineno} passes `{name}` more than it takes.")
        given: list[tuple[str, ast.expr | ast.keyword]] = [*zip(self.was, values, strict=False)]
        given += [(item.arg, item) for item in call.keywords if item.arg]
        edits: list[Edit] = []
        passed: list[str] = []
        for old, item in given:
            value = item.value if isinstance(item, ast.keyword) else item
            new = self._successor(file, call, old, value)
            if new is None:
                edits.append(remove_argument(file, call, item, role))
                continue
            passed.append(new)
            if isinstance(item, ast.keyword) and new != old:
                self.steps.append(f"rename `{old}` to `{new}`")
                edits.append(rename(file, item, new, role))
            elif isinstance(item, ast.expr) and passed != self.now[: len(passed)]:
                self.steps.append(f"pass `{new}` by name")
                edits.append(name_argument(file, call, item, new, role))
        if (missing := self._required_besides(passed)) and not unpacks(call):
            codes = {name: self._value(file, call, name) for name in missing}
            text = ", ".join(f"{name}={code.text}" for name, code in codes.items())
            edits += [edit for code in codes.values() for edit in code.imports]
            self.steps.append(f"pass `{text}`")
            edits.append(add_argument(file, call, text, role))
        return edits

    def _required_besides(self, passed: list[str]) -> list[str]:
        required = [name for name, default in parameters(self.function).items() if not default]
        own = required[takes_self(self.callee.file, self.function) :]
        return [name for name in own if name not in passed]

    def _successor(self, file: SourceFile, call: ast.Call, old: str, value: ast.expr) -> str | None:
        """The parameter that takes this argument now; None if it can be dropped."""
        if old in parameters(self.function) or (self.function.args.kwarg and old not in self.was):
            return old
        if not (self.revision and self.before):
            return self._guess(file, call, old)
        if change := renamed_in(self.context, self.callee, self.revision, old):
            return change.new
        if not is_implied(old, value, self.before, self.function):
            raise Decline(
                f"`{self.function.name}` lost its parameter `{old}` in {self.revision.label}, and "
                f"dropping it at {file.path}:{call.lineno} would change what that call does."
            )
        self.steps.append(f"drop `{old}`, which makes no difference")
        return None

    def _guess(self, file: SourceFile, call: ast.Call, old: str) -> str:
        free = unfilled(self.callee.file, self.function, call)
        free = free if self.context.may_guess else []
        change = guessed(self.callee, old, free)
        item = keyword(call, old)
        if not change and len(free) == 1 and item and not is_converted(old, free[0]):
            # The names are not alike, so the test must show that the value is needed.
            dropped = self.context.lab.trial([remove_argument(file, call, item)])
            change = None if dropped.passed else Rename(self.callee, old, free[0])
        if not change:
            raise Decline(
                f"`{self.function.name}` has no `{old}`, and nothing shows what replaced it."
            )
        self.doubts += change.doubts
        return change.new

    def _value(self, file: SourceFile, call: ast.Call, name: str) -> MovedCode:
        """What to pass for a newly required parameter."""
        parameter = NewParameter(self.context, self.callee, self.revision, name)
        values = list(parameter.values(Definition(file, call)).items())
        if not values:
            raise Decline(
                f"`{self.function.name}` now needs `{name}`, and nothing shows what the call at "
                f"{file.path}:{call.lineno} should pass."
            )
        self.has_more_choices |= self.choice + 1 < len(values)
        code, doubt = values[min(self.choice, len(values) - 1)]
        self.doubts += [doubt] if doubt else []
        return code
