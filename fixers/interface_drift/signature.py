"""Rewrites one call from a function's former parameters to those of today."""

import ast
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from fixers.interface_drift.context import FailureContext
from fixers.interface_drift.mismatch import calls_of, passes_self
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
from fixers.syntax.classes import ancestry, class_around
from fixers.syntax.declining import Decline
from fixers.syntax.history import Revision, declared
from fixers.syntax.names import Definition, Function, bindings

_TOKEN = re.compile(r"'[^']*'|\d[\d.e]*|\w+|\S")


@dataclass
class SignatureChange:
    """How a function's parameters differ from those that its callers were written for."""

    context: FailureContext
    callee: Definition
    function: Function
    revision: Revision | None
    steps: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def now(self) -> list[str]:
        return positional(self.callee.file, self.function)

    @property
    def before(self) -> Function | None:
        earlier = self.revision and self.revision.before
        return earlier if isinstance(earlier, Function) else None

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
            text = ", ".join(f"{name}={self._value(file, call, name)}" for name in missing)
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
        if not (self.revision and self.before and old in self.revision.removed):
            return self._guess(file, call, old)
        if change := renamed_in(self.callee, self.revision, old):
            return change.new
        default = parameters(self.before)[old]
        was_read = any(isinstance(n, ast.Name) and n.id == old for n in ast.walk(self.before))
        if was_read and not (default and ast.dump(default) == ast.dump(value)):
            raise Decline(
                f"`{self.function.name}` lost its parameter `{old}` in {self.revision.label}, and "
                f"dropping it at {file.path}:{call.lineno} would change what that call does."
            )
        self.steps.append(f"drop `{old}`, which had no effect")
        return None

    def _guess(self, file: SourceFile, call: ast.Call, old: str) -> str:
        free = unfilled(self.callee.file, self.function, call)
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

    def _value(self, file: SourceFile, call: ast.Call, name: str) -> str:
        """What to pass for a newly required parameter."""
        function, owner = file.function_at(call.lineno), class_around(file, call)
        line = ancestry(self.context.source, owner) if owner else []
        bound = bindings(function).get(name, ()) if function else ()
        in_scope = [name] * any(getattr(node, "lineno", 0) < call.lineno for node in bound)
        in_scope += [
            f"self.{n}" for n in (name, f"_{name}") if any(n in declared(c.node) for c in line)
        ]
        if in_scope:
            self.doubts.append(
                f"`{in_scope[0]}` is passed for `{name}` on the strength of its name."
            )
            return in_scope[0]
        default = parameters(self.before).get(name) if self.before else None
        # If no call passes it, the loss of the default may itself be the mistake.
        calls = (other for _, other in calls_of(self.context, self.callee))
        is_meant = any(name not in unfilled(self.callee.file, self.function, c) for c in calls)
        was_default = isinstance(default, ast.Constant) and is_meant
        former = ast.unparse(default) if default and was_default else self._replaced_by(name)
        if former is None:
            raise Decline(
                f"`{self.function.name}` now needs `{name}`, and nothing shows what the call at "
                f"{file.path}:{call.lineno} should pass."
            )
        return former

    def _replaced_by(self, name: str) -> str | None:
        """The constant that stood wherever the function now reads the parameter."""
        if not (self.revision and self.before and isinstance(self.revision.after, Function)):
            return None
        was, now = (
            _TOKEN.findall("\n".join(map(ast.unparse, f.body)))
            for f in (self.before, self.revision.after)
        )
        swaps = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
        found = {"".join(was[i:i_end]) for _, i, i_end, j, j_end in swaps if now[j:j_end] == [name]}
        literal = re.compile(r"-?\d[\d.e]*|'[^']*'|True|False|None")
        return found.pop() if len(found) == 1 and literal.fullmatch(min(found)) else None
