"""Brings callers up to date with a result that became a tuple, a dict or an object."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from fixers.analysis.expected import is_expected
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.fake_results import fake_results
from fixers.interface_drift.mismatch import calls_of
from fixers.interface_drift.returns import WHOLE, ResultChange, result_change
from fixers.parsing import unparse
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.history import Revision
from fixers.syntax.names import Function, bindings_at, own_nodes


def proposals(context: FailureContext) -> Iterator[Proposal]:
    for callee, function, before, revision in context.changed_functions(_returns_parts):
        change = result_change(context.source, callee.file, before, function)
        if not (change and change.moved):
            continue
        calls = [(f, c) for f, c in calls_of(context, callee) if not expects_error(f, c)]
        is_followed = not all(context.predates(revision, *call) for call in calls)
        # A result that lost a part, with no caller changed to match, may have lost it by mistake.
        if len(change.new.parts) < len(change.old.parts) and not is_followed:
            continue
        new = change.new.kind if change.new.kind.islower() else f"`{change.new.kind}`"
        new = "result of another length" if change.old.kind == change.new.kind else new
        callers = (_Caller(context, revision, change, file).edits(call) for file, call in calls)
        fakes = fake_results(context, callee, revision, change) if is_followed else ()
        yield from proposal(
            f"Update callers to the result of `{function.name}`",
            f"Since {revision.label}, `{function.name}` returns a {new}, and some code lags.",
            "Use the same values in the new form.",
            [*chain.from_iterable(callers), *fakes],
        )


def _returns_parts(function: Function) -> bool:
    values = (node.value for node in own_nodes(function) if isinstance(node, ast.Return))
    return any(
        isinstance(value, ast.Tuple | ast.Dict)
        or (isinstance(value, ast.Call) and unparse(value.func)[:1].isupper())
        for value in values
    )


@dataclass(frozen=True)
class _Caller:
    context: FailureContext
    revision: Revision
    change: ResultChange
    file: SourceFile

    def edits(self, call: ast.Call) -> list[Edit]:
        outer = self.file.parents[call]
        result = outer if isinstance(outer, ast.Await) else call
        uses = self._reads(result)
        is_old = all(self.context.predates(self.revision, self.file, n) for n in (call, *uses))
        if self.change.old.kind != "value":
            return [e for use in uses for e in self._unpacked(use) or self._selected(use, is_old)]
        is_later = self.context.ran(self.file, call) and self.context.postdates(
            self.revision, self.file, call
        )
        is_current = any(self._is_current(use) for use in uses)
        return self._whole(result) if is_old or (is_later and not is_current) else []

    def _reads(self, result: ast.expr) -> list[ast.expr]:
        """The result itself, or the reads of a variable that holds nothing else."""
        file, statement = self.file, self.file.parents[result]
        match statement:
            case ast.Assign([ast.Name(name)]) if bindings_at(file, result, name) == [statement]:
                names = (n for n in file.parents if isinstance(n, ast.Name) and n.id == name)
                reads = (use for use in names if isinstance(use.ctx, ast.Load))
                return [use for use in reads if bindings_at(file, use, name) == [statement]]
        return [result]

    def _is_current(self, use: ast.expr) -> bool:
        return bool(self._targets(use)) or self._selector(use) in self.change.new.parts

    def _selector(self, use: ast.expr) -> str | None:
        match self.file.parents[use]:
            case ast.Subscript(holder, ast.Constant(key)) if holder is use:
                return f"[{key!r}]"
            case ast.Attribute(attr=name):
                return f".{name}"
        return None

    def _targets(self, use: ast.expr) -> ast.Tuple | ast.List | None:
        match self.file.parents[use]:
            case ast.Assign([ast.Tuple() | ast.List() as targets]):
                return targets
        return None

    def _selected(self, use: ast.expr, is_old: bool) -> list[Edit]:
        file, old, outer = self.file, self._selector(use), self.file.parents[use]
        new = self.change.moved.get(old or "?")
        # An index that both results have may be the new one already.
        if new is None or new == old or (old in self.change.new.parts and not is_old):
            return []
        assert isinstance(outer, ast.expr)
        start, end = file.span(use)[1], file.span(outer)[1]
        is_plain = file.text[start] in ".["
        return [file.edit(start, end, _quoted(new), self.context.role(file, use))] * is_plain

    def _unpacked(self, use: ast.expr) -> list[Edit]:
        file, (old, new, moved), targets = self.file, self.change, self._targets(use)
        if not targets or old.kind != "tuple" or len(targets.elts) != len(old.parts):
            return []
        items = zip(old.parts, targets.elts, strict=True)
        needed = {key: file.code(item) for key, item in items if not self._is_idle(item)}
        if (
            not (needed or new.kind == "tuple")
            or needed.keys() - moved.keys()
            or "*" in file.code(targets)
        ):
            return []
        taken = {moved[key]: code for key, code in needed.items()}
        statement, role = file.statement_of(use), self.context.role(file, use)
        if new.kind in ("tuple", "value"):
            names = dict(zip(map(moved.get, old.parts), map(file.code, targets.elts), strict=True))
            return [file.replace(targets, ", ".join(names.get(k, "_") for k in new.parts), role)]
        holder, first = file.code(use), ""
        if len(taken) > 1 and not isinstance(use, ast.Name):
            free = (n for n in ("result", "returned") if not bindings_at(file, use, n))
            holder = next(free, "")
            first = f"{holder} = {file.code(use)}\n{file.indent(statement.lineno)}"
        elif isinstance(use, ast.Await):
            holder = f"({holder})"
        values = ", ".join(holder + _quoted(key) for key in taken)
        text = f"{first}{', '.join(taken.values())} = {values}"
        return [file.replace(statement, text, role)] * bool(holder and file.stands_alone(statement))

    def _is_idle(self, target: ast.expr) -> bool:
        """Whether nothing reads a variable that a result is unpacked into."""
        scope = self.file.function_at(target.lineno)
        if not (scope and isinstance(target, ast.Name)):
            return False
        names = (n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.id == target.id)
        return not any(isinstance(name.ctx, ast.Load) for name in names)

    def _whole(self, result: ast.expr) -> list[Edit]:
        file, new, outer = self.file, self.change.new, self.file.parents[result]
        selector, role = self.change.moved[WHOLE], self.context.role(file, result)
        # A result that is only handed on may have callers that expect the new one.
        is_handed_on = isinstance(outer, ast.Return) and not self.context.ran(file, result)
        is_compared = isinstance(outer, ast.Compare | ast.Call) and is_expected(file, result)
        if isinstance(outer, ast.Expr) or is_handed_on or (file.is_test and is_compared):
            return []
        match outer:
            case ast.Assign([ast.Name(name) as target]) if new.kind == "tuple":
                names = (name if key == selector else "_" for key in new.parts)
                if all(isinstance(n, ast.Name) for n in bindings_at(file, result, "_")):
                    return [file.replace(target, ", ".join(names), role)]
        if isinstance(result, ast.Await):
            return [file.replace(result, f"({file.code(result)}){_quoted(selector)}", role)]
        end = file.span(result)[1]
        return [file.edit(end, end, _quoted(selector), role)]


def _quoted(selector: str) -> str:
    return selector if '"' in selector else selector.replace("'", '"')
