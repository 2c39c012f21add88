"""Works out what an old call passes for a new parameter, and which arguments it can lose."""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.signatures import signature_of
from fixers.interface_drift.carrying import MovedCode, carried, is_local
from fixers.interface_drift.context import FailureContext
from fixers.interface_drift.mismatch import calls_of
from fixers.parsing import unparse
from fixers.syntax.calls import argument, parameters, positional
from fixers.syntax.classes import ancestry, class_around, statements
from fixers.syntax.history import Revision, declared, revisions
from fixers.syntax.names import Definition, Function, bindings_at

_TOKEN = r"'[^']*'|\d[\d.e]*|\w+|\S"
_LITERAL = re.compile(r"-?\d[\d.e]*|'[^']*'|True|False|None")
_GLOBAL = re.compile(r"[A-Za-z_][\w.]*")


@dataclass(frozen=True)
class NewParameter:
    context: FailureContext
    callee: Definition
    revision: Revision | None
    name: str

    def values(self, call: Definition) -> dict[MovedCode, str | None]:
        """What `call` could pass, best first, each with the doubt that it leaves."""
        if own := self._in_scope(call):
            return {
                MovedCode(own): f"`{own}` is passed for `{self.name}` on the strength of its name."
            }
        if self.revision is None:
            return {}
        if former := self._former(call):
            return {former: None}
        passed = [*self._passed(self.callee, call)] or [*self._passed_to_others(call)]
        if not call.file.is_test and len(set(passed)) > 1:
            return {}
        return {
            code: f"`{code.text}` is passed for `{self.name}` because other callers pass it."
            for code in passed
            if code
        }

    def _in_scope(self, call: Definition) -> str | None:
        if self.revision is None and not self.context.may_guess:
            return None
        if is_local(*call, self.name):
            return self.name
        owner = class_around(*call)
        line = ancestry(self.context.source, owner) if owner else []
        names = (self.name, f"_{self.name}")
        return next((f"self.{n}" for n in names if any(n in declared(c.node) for c in line)), None)

    def _former(self, call: Definition) -> MovedCode | None:
        """The value with which the function does what it did."""
        assert self.revision
        before, after = signature_of(self.revision.before), signature_of(self.revision.after)
        if not (before and after):
            return None
        if default := parameters(before).get(self.name):
            # If no call passes it, the loss of the default may itself be the mistake.
            code = unparse(default) if [*self._passed(self.callee, call)] else None
        else:
            code = constant_for(self.name, before, after) or _idle_value(self.name, before, after)
        home = Definition(self.callee.file, self.callee.file.tree or self.callee.node)
        return carried(self.context.source, code, home, call) if code else None

    def _passed(self, callee: Definition, call: Definition) -> Iterator[MovedCode | None]:
        """What each call that is up to date passes; None if that means nothing at `call`."""
        function = signature_of(callee.node)
        order = positional(callee.file, function) if function else []
        at = order.index(self.name) if self.name in order else None
        for file, other in calls_of(self.context, callee):
            is_complete = at is None or len(other.args) + len(other.keywords) >= _needed(callee)
            value = argument(other, self.name, at if is_complete else None)
            if value is None or other is call.node or (file.is_test and not call.file.is_test):
                continue
            origin = Definition(file, other)
            code = carried(self.context.source, file.code(value), origin, call)
            around = file.function_at(other.lineno)
            if not code and around and isinstance(value, ast.Name) and call.file.is_test:
                is_kept = len(bindings_at(file, value, value.id)) == 1
                default = parameters(around).get(value.id) if is_kept else None
                text = file.code(default) if default else None
                code = carried(self.context.source, text, origin, call) if text else None
            yield code

    def _passed_to_others(self, call: Definition) -> Iterator[MovedCode | None]:
        """The same for the functions of the file that gained the parameter in the same commit."""
        for other, revision in self.context.changes:
            is_sibling = other.file is self.callee.file and isinstance(other.node, Function)
            if is_sibling and other != self.callee and self.name in revision.added:
                yield from self._passed(other, call)


def _needed(callee: Definition) -> int:
    """How many arguments a call must have. In one with fewer, their places are the old ones."""
    function = signature_of(callee.node)
    names = positional(callee.file, function) if function else []
    return sum(not parameters(function)[name] for name in names) if function else 0


def constant_for(name: str, without: Function, having: Function) -> str | None:
    """The literal or global that one version has wherever the other reads `name`."""
    bodies = ("\n".join(map(unparse, f.body)) for f in (without, having))
    was, now = (re.findall(rf"{re.escape(name)}\b|{_TOKEN}", body) for body in bodies)
    swaps = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    found = {"".join(was[i:i_end]) for _, i, i_end, j, j_end in swaps if now[j:j_end] == [name]}
    code = found.pop() if len(found) == 1 else ""
    is_global = _GLOBAL.fullmatch(code) and code.partition(".")[0] not in parameters(without)
    return code if _LITERAL.fullmatch(code) or is_global else None


def former_value(context: FailureContext, name: str, fake: Definition) -> MovedCode | None:
    """The constant that the failing line had in place of an attribute that it now reads."""
    for file, use in context.nodes:
        if not (isinstance(use, ast.Attribute) and use.attr == name):
            continue
        function = file.function_at(use.lineno)
        for _, before, after in revisions(context.lab, file, function) if function else ():
            if not (isinstance(before, Function) and isinstance(after, Function)):
                continue
            if code := constant_for(unparse(use), before, after):
                return carried(context.source, code, Definition(file, file.tree or use), fake)
    return None


def is_implied(name: str, value: ast.expr, before: Function, after: Function) -> bool:
    """Whether a function that no longer takes `name` does what it did when given `value`."""
    code, taken_by = unparse(value), before.args.kwarg
    if name in parameters(before):
        default = parameters(before)[name]
        return (
            name not in variable_names(before)
            or code in (default and unparse(default), constant_for(name, after, before))
            or (isinstance(value, ast.Constant) and _is_same_with(name, value, before, after))
        )
    handed_on = (unparse(k.value) for k in nodes_in(after, ast.keyword) if k.arg == name)
    return bool(taken_by and (taken_by.arg not in variable_names(before) or code in handed_on))


def _idle_value(name: str, before: Function, after: Function) -> str | None:
    """The value of a new switch that leaves the function as it was."""
    values = (v for v in (False, True, None) if _is_same_with(name, ast.Constant(v), after, before))
    return next(map(repr, values), None) if name in variable_names(after) else None


def _is_same_with(name: str, value: ast.Constant, having: Function, without: Function) -> bool:
    folded = _Folder(name, value).visit(copy.deepcopy(having))
    return [*map(ast.dump, statements(folded))] == [*map(ast.dump, statements(without))]


class _Folder(ast.NodeTransformer):
    """Keeps only the branches that run when a parameter has a given value."""

    def __init__(self, name: str, value: ast.Constant) -> None:
        is_true, is_none = bool(value.value), value.value is None
        self.known = {name: is_true, f"not {name}": not is_true}
        self.known |= {f"{name} is None": is_none, f"{name} is not None": not is_none}

    def visit_If(self, node: ast.If | ast.IfExp) -> object:
        self.generic_visit(node)
        if isinstance(node.test, ast.BoolOp):
            decisive = isinstance(node.test.op, ast.Or)
            terms = [t for t in node.test.values if self._truth(t) is not (not decisive)]
            if any(self._truth(term) is decisive for term in terms):
                return node.body if decisive else node.orelse
            node.test = terms[0] if len(terms) == 1 else ast.BoolOp(node.test.op, terms)
        truth = self._truth(node.test)
        return node if truth is None else node.body if truth else node.orelse

    def visit_IfExp(self, node: ast.IfExp) -> object:
        return self.visit_If(node)

    def _truth(self, test: ast.expr) -> bool | None:
        return self.known.get(unparse(test))
