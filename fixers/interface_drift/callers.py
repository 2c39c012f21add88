"""Brings calls up to date with a function's parameters."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from fixers.interface_drift.case import Case, expects_error, proposal
from fixers.interface_drift.mismatch import calls_of, failed_call
from fixers.interface_drift.successors import Rename, guessed, is_converted, removal, renamed_in
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import (
    accepts,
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
from fixers.syntax.history import Revision, declared, revisions, version
from fixers.syntax.names import Definition, Function, bindings

_TOKEN = re.compile(r"'[^']*'|\d[\d.e]*|\w+|\S")


def proposals(case: Case) -> Iterator[Proposal]:
    if mismatch := failed_call(case):
        callee, (file, call) = mismatch
        if isinstance(callee.node, ast.ClassDef):
            yield from _field(case, callee, file, call)
        elif isinstance(callee.node, Function):
            yield from _signature(case, callee, callee.node, file, call)
        return
    # Reordered parameters raise nothing at the call.
    for callee, revision in case.changes:
        if isinstance(callee.node, Function) and isinstance(revision.before, Function):
            change = Change(case, callee, callee.node, revision)
            if change.was != change.now[: len(change.was)] and set(change.was) <= set(change.now):
                calls = list(calls_of(case, callee))
                lagging = [call for call in calls if _predates(case, revision, *call)]
                # With no call in the new order, the new order may itself be the mistake.
                yield from change.proposal(lagging) if lagging != calls else ()


def _predates(case: Case, revision: Revision, file: SourceFile, call: ast.Call) -> bool:
    earlier = version(case.lab, revision.commit.parent, file.path)
    return bool(earlier and file.code(call) in earlier.text)


def _field(case: Case, owner: Definition, file: SourceFile, call: ast.Call) -> Iterator[Proposal]:
    """A dataclass, whose parameters are its fields."""
    fields = declared(owner.node)
    old = next(
        (k.arg for k in call.keywords if k.arg and f"'{k.arg}'" in case.failure.cause.message), None
    )
    if old is None or old in fields:
        return
    revision = removal(case, owner, old)
    free = fields.keys() - {item.arg for item in call.keywords}
    change = renamed_in(owner, revision, old) if revision else guessed(owner, old, free)
    if change:
        calls = dict.fromkeys([(file, call), *calls_of(case, owner)])
        items = ((f, c, keyword(c, old)) for f, c in calls if not expects_error(f, c))
        yield from proposal(
            f"Follow the rename of `{old}` to `{change.new}`",
            f"{change.cause}, and a call still passes the old name.",
            f"Pass `{change.new}` there.",
            [rename(f, item, change.new, case.role(f, c)) for f, c, item in items if item],
            change.doubts,
        )


def _signature(
    case: Case, callee: Definition, function: Function, file: SourceFile, call: ast.Call
) -> Iterator[Proposal]:
    strays = {item.arg for item in call.keywords} - {None, *parameters(function)}
    fitted = (
        revision
        for revision in revisions(case.lab, *callee)
        if isinstance(revision.before, Function)
        and ast.dump(revision.before.args) != ast.dump(function.args)
        and (
            strays <= parameters(revision.before).keys()
            if strays
            else _fitted(callee, revision.before, call)
        )
    )
    change = Change(case, callee, function, next(fitted, None))
    others = [(f, c) for f, c in calls_of(case, callee) if not accepts(callee.file, function, c)]
    yield from change.proposal(list(dict.fromkeys([(file, call), *others])), needed=call)


def _fitted(callee: Definition, earlier: Function, call: ast.Call) -> bool:
    # The earlier function is in no file, so its place in a class is borrowed from today's.
    assert isinstance(callee.node, Function)
    receiver = [ast.Name("self")] * takes_self(callee.file, callee.node)
    return accepts(
        callee.file, earlier, ast.Call(call.func, [*receiver, *call.args], call.keywords)
    )


@dataclass
class Change:
    """How a function's parameters differ from those that its callers were written for."""

    case: Case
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
        """The former positional parameters. With no history, keyword-only ones may have been."""
        skip = takes_self(self.callee.file, self.function)
        if self.before:
            return positional(self.callee.file, self.before)[skip:]
        return list(parameters(self.function))[skip:]

    def proposal(
        self, calls: list[tuple[SourceFile, ast.Call]], needed: ast.Call | None = None
    ) -> Iterator[Proposal]:
        edits = []
        for file, call in calls:
            try:
                edits += (
                    self._rewrite(file, call)
                    if call is needed or not expects_error(file, call)
                    else []
                )
            except Decline:
                if call is needed:
                    raise
        name = self.function.name
        owner = class_around(*self.callee)
        name = owner.name if owner and name == "__init__" else name
        when = f"changed in {self.revision.label}" if self.revision else "do not fit a call"
        yield from proposal(
            f"Update calls to the parameters of `{name}`",
            f"The parameters of `{name}` {when}, and a caller lags behind.",
            f"In the calls that lag, {' and '.join(dict.fromkeys(self.steps))}.",
            edits,
            dict.fromkeys(self.doubts),
        )

    def _rewrite(self, file: SourceFile, call: ast.Call) -> list[Edit]:
        role, edits, passed = self.case.role(file, call), [], set()
        if any(isinstance(item, ast.Starred) for item in call.args) or len(call.args) > len(
            self.was
        ):
            raise Decline(
                f"{file.path}:{call.lineno} passes `{self.function.name}` more than it takes."
            )
        place, by_name = 0, False
        for old, value in zip(self.was, call.args, strict=False):
            new = self._successor(file, call, old, value)
            by_name = by_name or (new is not None and self.now[place : place + 1] != [new])
            place += new is not None
            passed.add(new)
            if new is None:
                edits.append(remove_argument(file, call, value, role))
            elif by_name:
                self.steps.append(f"pass `{new}` by name")
                edits.append(name_argument(file, call, value, new, role))
        for item in call.keywords:
            new = item.arg and self._successor(file, call, item.arg, item.value)
            passed.add(new)
            if new != item.arg:
                self.steps += [f"rename `{item.arg}` to `{new}`"] if new else []
                edits.append(
                    rename(file, item, new, role)
                    if new
                    else remove_argument(file, call, item, role)
                )
        required = [n for n, default in parameters(self.function).items() if not default]
        missing = [
            n for n in required[takes_self(self.callee.file, self.function) :] if n not in passed
        ]
        if missing and not unpacks(call):
            text = ", ".join(f"{name}={self._value(file, call, name)}" for name in missing)
            self.steps.append(f"pass `{text}`")
            edits.append(add_argument(file, call, text, role))
        return edits

    def _successor(self, file: SourceFile, call: ast.Call, old: str, value: ast.expr) -> str | None:
        """The parameter that takes this argument now; None if it can be dropped."""
        if old in parameters(self.function) or (self.function.args.kwarg and old not in self.was):
            return old
        if not (self.revision and self.before and old in self.revision.removed):
            return self._guess(file, call, old)
        if change := renamed_in(self.callee, self.revision, old):
            return change.new
        default = parameters(self.before)[old]
        was_read = any(
            isinstance(node, ast.Name) and node.id == old for node in ast.walk(self.before)
        )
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
            # An unlike name counts only if the test notices the value.
            dropped = self.case.lab.trial([remove_argument(file, call, item)])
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
        line = ancestry(self.case.source, owner) if owner else []
        bound = bindings(function).get(name, ()) if function else ()
        at_hand = [name] * any(getattr(node, "lineno", 0) < call.lineno for node in bound)
        at_hand += [
            f"self.{n}" for n in (name, f"_{name}") if any(n in declared(c.node) for c in line)
        ]
        if at_hand:
            self.doubts.append(
                f"`{at_hand[0]}` is passed for `{name}` on the strength of its name."
            )
            return at_hand[0]
        default = parameters(self.before).get(name) if self.before else None
        former = (
            ast.unparse(default) if isinstance(default, ast.Constant) else self._replaced_by(name)
        )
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
