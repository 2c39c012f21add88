"""Translates expressions without side effects into terms and formulas."""

import ast
import builtins
import re

import z3

from fixers.analysis.dead_checks import logic
from fixers.analysis.dead_checks.arithmetic import arithmetic
from fixers.analysis.dead_checks.constants import BUILTIN_TYPES, DISPLAYS, Constants
from fixers.analysis.dead_checks.effects import Effect, Effects, builtin_name
from fixers.analysis.dead_checks.logic import VALUE, Formula, Logic, Term, applied
from fixers.analysis.dead_checks.state import Binding, PathState
from fixers.analysis.dead_checks.variables import Variables, variables_of
from fixers.analysis.nodes import variable_names
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.names import Function, dotted

_SIZE = re.compile(r".*(\.shape\[-?\d+\]|\.size\(-?\d+\)|\.numel\(\)|\.dim\(\)|\.ndim)|len\(.*\)")
_IMMUTABLE = (bool, int, float, str, bytes, type(None))


def is_size(node: ast.expr) -> bool:
    return isinstance(node, ast.Call | ast.Subscript | ast.Attribute) and bool(
        _SIZE.fullmatch(unparse(node))
    )


class Terms:
    """The expressions of one function."""

    def __init__(
        self, file: SourceFile, function: Function, effects: Effects, constants: Constants
    ) -> None:
        self.file = file
        self.effects = effects
        self.constants = constants
        self.variables: Variables = variables_of(file, function)
        self.logic = Logic()
        self.unchanging: set[str] = set()
        """Names whose objects are taken not to change."""
        self.rebindings = 0
        self._mutated = self.variables.with_aliases(self._changed_in_place(function))

    def _changed_in_place(self, function: Function) -> set[str]:
        """Names whose objects may be mutated: compared with a number, one may still be a tensor."""
        owners: list[ast.expr] = []
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                unknown = self.effects.of(self.file, node) is Effect.UNKNOWN
                owners += [node.func.value] if unknown else []
            elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(
                node.ctx, ast.Load
            ):
                owners.append(node.value)
        return {owner.id for owner in owners if isinstance(owner, ast.Name)}

    def read(self, name: str, state: PathState) -> Term:
        if name not in self.variables.local:
            bound = state.names.get(name)
            current = bound and bound.epoch == state.epoch
            return bound.value if bound and current else z3.Const(f"{name} at {state.epoch}", VALUE)
        value, epoch = state.names.get(name) or Binding(z3.Const(name, VALUE), 0)
        if epoch == state.epoch or name in self.unchanging - self._mutated:
            return value
        later = applied(f"{name} at {state.epoch}", self.logic.observed(value))
        fixed = [logic.is_exactly(value, *_IMMUTABLE), logic.is_int(value)]
        if name not in self._mutated:
            fixed += [logic.is_number(value), logic.is_atom(value)]
        self.logic.facts += [
            logic.kind(later) == logic.kind(value),
            z3.Implies(z3.Or(fixed), later == value),
        ]
        state.bind(name, later)
        return later

    def test(self, node: ast.expr, state: PathState, guard: Formula | None = None) -> Formula:
        """Whether `node` is true. `guard` is when it gets evaluated, if that is known."""
        match node:
            case ast.BoolOp(op, operands):
                combine = z3.And if isinstance(op, ast.And) else z3.Or
                results: list[Formula] = []
                for operand in operands:
                    results.append(self.test(operand, state, guard))
                    goes_on = results[-1] if isinstance(op, ast.And) else z3.Not(results[-1])
                    guard = None if guard is None else z3.And(guard, goes_on)
                return combine(results)
            case ast.UnaryOp(ast.Not(), operand):
                return z3.Not(self.test(operand, state, guard))
            case ast.Compare(left, ops, rights):
                links = []
                for first, sign, second in zip([left, *rights], ops, rights, strict=False):
                    links.append(self._compare(first, sign, second, state, guard))
                    guard = None if guard is None else z3.And(guard, links[-1])
                return z3.And(links)
            case ast.Call(called, [subject, classes], []) if (
                builtin_name(self.file, called) == "isinstance"
            ):
                return self._isinstance(self.value(subject, state), classes, state)
        return logic.truth(self.logic.observed(self.value(node, state)))

    def _isinstance(self, value: Term, classes: ast.expr, state: PathState) -> Formula:
        match classes:
            case ast.Tuple(members):
                return z3.Or([self._isinstance(value, member, state) for member in members])
            case ast.BinOp(left, ast.BitOr(), right):
                return z3.Or([self._isinstance(value, side, state) for side in (left, right)])
        if lineage := self.constants.lineage(self.file, classes):
            return self.logic.instance(value, lineage)
        return logic.truth(applied("isinstance", value, self.value(classes, state)))

    def _compare(
        self,
        first: ast.expr,
        op: ast.cmpop,
        second: ast.expr,
        state: PathState,
        guard: Formula | None,
    ) -> Formula:
        left, right = self.value(first, state), self.value(second, state)
        if isinstance(op, ast.Eq | ast.NotEq):
            holds = self.logic.equal(left, right)
        elif isinstance(op, ast.Is | ast.IsNot):
            holds = self._identical(first, second, left, right, state)
        elif isinstance(op, ast.In | ast.NotIn):
            holds = self._member(left, second, right, state)
        else:
            if guard is not None:
                state.assume(z3.Implies(guard, self._orderable(first, second, left, right)))
            low, high = (left, right) if isinstance(op, ast.Lt | ast.LtE) else (right, left)
            holds = self.logic.below(low, high, strictly=isinstance(op, ast.Lt | ast.Gt))
        return z3.Not(holds) if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else holds

    def _orderable(self, first: ast.expr, second: ast.expr, left: Term, right: Term) -> Formula:
        """What follows from an ordering that did not raise."""
        facts = [logic.is_number(left) == logic.is_number(right)]
        if {dotted(first), dotted(second)} & self.variables.scalars:
            facts.append(logic.is_number(left))
        for node, value, other in ((first, left, right), (second, right, left)):
            if is_size(node):
                facts += [logic.is_int(value), logic.rank(value) >= 0]
                facts.append(z3.Implies(logic.SIZES_ARE_WHOLE, logic.is_real(other)))
        return z3.And(facts)

    def _identical(
        self, first: ast.expr, second: ast.expr, left: Term, right: Term, state: PathState
    ) -> Formula:
        if isinstance(second, ast.Constant) and second.value is None:
            return logic.is_exactly(self.logic.observed(left), type(None))
        if isinstance(second, ast.Constant) and isinstance(second.value, bool):
            return z3.And(logic.is_exactly(left, bool), logic.truth(left) == second.value)
        if self.constants.member(self.file, second):
            return self.logic.equal(left, right)
        if not dotted(first) or not dotted(second):
            return z3.FreshBool()
        # Equal terms may be two objects, so this holds only until any name is bound again.
        label = f"{dotted(first)} is {dotted(second)} {self.rebindings} {state.moment}"
        return logic.truth(applied(label, left, right))

    def _member(self, value: Term, node: ast.expr, collection: Term, state: PathState) -> Formula:
        file, shown = self.constants.value(self.file, node) or (self.file, node)
        match shown:
            case ast.Call(called, [inner, *_]) if builtin_name(file, called) == "frozenset":
                shown = inner
        if isinstance(shown, ast.Tuple | ast.List | ast.Set):
            members = [self._fixed(file, member) for member in shown.elts]
            if not any(member is None for member in members):
                return z3.Or([self.logic.equal(value, member) for member in members])
        return logic.contains(collection, value)

    def _fixed(self, file: SourceFile, node: ast.expr) -> Term | None:
        """A literal, an enum member, or a constant that is one of these."""
        if member := dotted(node) and self.constants.member(file, node):
            value = self.logic.atom(f"{member[0].file.path} {member[0].name}.{member[1]}")
            self.logic.facts.append(z3.Not(logic.is_exactly(value, *BUILTIN_TYPES)))
            return value
        _, shown = self.constants.value(file, node) or (file, node)
        match shown:
            case ast.Constant(constant):
                return self.logic.literal(constant)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return self.logic.literal(-number)
        return None

    def value(self, node: ast.expr, state: PathState) -> Term:
        if (fixed := self._fixed(self.file, node)) is not None:
            return fixed
        match node:
            case ast.Name(name):
                return self.read(name, state)
            case ast.Attribute(owner, name) if name not in self.effects.properties:
                return z3.Select(state.field_of(name), self.value(owner, state))
            case ast.Subscript(owner, index):
                return applied("item", self.value(owner, state), self.value(index, state))
            case ast.BinOp(left, op, right):
                return arithmetic(self.logic, op, self.value(left, state), self.value(right, state))
            case ast.IfExp(test, body, orelse):
                return z3.If(
                    self.test(test, state), self.value(body, state), self.value(orelse, state)
                )
            case ast.BoolOp(op, operands):
                *earlier, result = (self.logic.observed(self.value(o, state)) for o in operands)
                for value in reversed(earlier):
                    result = z3.If(logic.truth(value) == isinstance(op, ast.Or), value, result)
                return result
            case ast.Call(called, args, []) if builtin := builtin_name(self.file, called):
                if not any(isinstance(arg, ast.Starred) for arg in args):
                    return self._builtin(node, builtin, state)
        return self._opaque(node, state)

    def _builtin(self, call: ast.Call, name: str, state: PathState) -> Term:
        match name, [self.logic.observed(self.value(arg, state)) for arg in call.args]:
            case "len", [value]:
                length = self.logic.observed(applied("len", value))
                self.logic.facts += [
                    logic.is_exactly(length, int),
                    logic.rank(length) == logic.size(value),
                    logic.size(value) >= 0,
                    z3.Implies(
                        logic.is_container(value), logic.truth(value) == (logic.size(value) > 0)
                    ),
                ]
                return length
            case "max", [first, second]:
                return z3.If(self.logic.below(first, second, strictly=True), second, first)
            case "min", [first, second]:
                return z3.If(self.logic.below(second, first, strictly=True), second, first)
            case "abs", [value]:
                result = applied("abs", value)
                self.logic.facts.append(z3.Implies(logic.is_real(result), logic.rank(result) >= 0))
                return result
        return self._opaque(call, state)

    def _opaque(self, node: ast.expr, state: PathState) -> Term:
        """A value that depends only on the names that `node` reads, and on the moment."""
        if self.effects.of(self.file, node) is not Effect.PURE:
            return self.described(node, self.logic.fresh())
        names = sorted(variable_names(node))
        values = [self.read(name, state) for name in names]
        value = applied(f"{unparse(node)} at {state.moment}", *values)
        is_pair = isinstance(node, ast.Call) and len(node.args) == 2 and not node.keywords
        asks = is_pair and builtin_name(self.file, getattr(node, "func", node)) == "isinstance"
        if asks or isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not):
            self.logic.facts.append(logic.truth(value) == self.test(node, state))
        return self.described(node, value)

    def described(self, node: ast.expr, value: Term) -> Term:
        """`value`, with what the form of its expression tells about it."""
        facts, made = self.logic.facts, DISPLAYS.get(type(node))
        if isinstance(node, ast.Call):
            made = getattr(builtins, builtin_name(self.file, node.func) or "", None)
            if cls := self.constants.instantiated(self.file, node):
                facts.append(self.logic.instance(value, self.constants.class_lineage(cls)))
        if made in BUILTIN_TYPES:
            facts.append(logic.is_exactly(self.logic.observed(value), made))
        if self.constants.is_never_none(self.file, node):
            facts.append(z3.Not(logic.is_exactly(value, type(None))))
        return value
