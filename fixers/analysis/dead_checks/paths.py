"""Follows every path through a function up to one check."""

import ast
import re
from collections.abc import Sequence

import z3

from fixers.analysis.checks import Guard
from fixers.analysis.dead_checks import logic
from fixers.analysis.dead_checks.effects import Effect, builtin_name
from fixers.analysis.dead_checks.logic import Formula, Term
from fixers.analysis.dead_checks.state import PathState
from fixers.analysis.dead_checks.terms import Terms
from fixers.analysis.dead_checks.variables import bound_by, is_number
from fixers.analysis.nodes import contains
from fixers.parsing import parse_expression, unparse
from fixers.syntax.calls import unpacks
from fixers.syntax.classes import ancestry, class_around
from fixers.syntax.names import dotted, last_name

_NEVER_SWALLOW = ("open", "no_grad", "inference_mode", "autocast", "lock")
_SPECIAL_METHOD = re.compile(
    r"__(setattr|getattr|getattribute|len|bool|contains|getitem|iter|eq|lt)__"
)
"""Through these, a change of one attribute may show in other expressions."""


class Arrived(Exception):
    """Ends the walk at the check. Loops are summarised, so it is reached only once."""

    def __init__(self, state: PathState) -> None:
        self.state = state


class PathWalk:
    def __init__(self, check: Guard, terms: Terms) -> None:
        self._check = check
        self._terms = terms
        self._file = check.file

    def state_at_check(self) -> PathState | None:
        """What is known just before the check; None if no path leads there."""
        state = PathState()
        for name, hint in self._terms.variables.hints.items():
            if hint == "int":
                value = self._terms.logic.observed(self._terms.read(name, state))
                as_hinted = z3.And(logic.HINTS_HOLD, logic.is_number(value))
                state.assume(z3.Implies(as_hinted, logic.is_int(value)))
        try:
            self._block(self._check.function.body, state)
        except Arrived as arrival:
            return arrival.state
        return None

    def _block(self, statements: Sequence[ast.stmt], state: PathState | None) -> PathState | None:
        for statement in statements:
            if state is None:
                break
            if statement is self._check.node:
                raise Arrived(state)
            state = self._statement(statement, state)
        return state

    def _statement(self, node: ast.stmt, state: PathState) -> PathState | None:
        match node:
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                return None
            case ast.If(test, body, orelse):
                holds = self._decide(test, state, z3.BoolVal(True))
                taken = self._block(body, state.fork(holds))
                return self._merge(taken, self._block(orelse, state.fork(z3.Not(holds))))
            case ast.Assert(test):
                state.assume(
                    z3.Implies(logic.ASSERTS_RUN, self._decide(test, state, logic.ASSERTS_RUN))
                )
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, state)
            case ast.Try():
                return self._try(node, state)
            case ast.With() | ast.AsyncWith():
                return self._with(node, state)
            case ast.Match(cases=cases):
                self._forget(state, node)
                for case in cases:
                    self._block(case.body, state.fork(z3.FreshBool()))
            case _:
                if not self._assign(node, state):
                    self._forget(state, node)
        return state

    def _is_simple(self, node: ast.expr) -> bool:
        """Whether evaluating `node` leaves every name and object as it is."""
        effect = self._terms.effects.of(self._file, node)
        return effect is not Effect.UNKNOWN and not self._touched(node)

    def _touched(self, *nodes: ast.AST) -> set[str]:
        """The names that the code may bind, or whose private containers it may change."""
        parts = [part for node in nodes for part in ast.walk(node)]
        loops = {part.target for part in parts if isinstance(part, ast.comprehension)}
        inner = {name for loop in loops for name in ast.walk(loop)}
        called = (p.func for p in parts if isinstance(p, ast.Call))
        owners = [method.value for method in called if isinstance(method, ast.Attribute)]
        items = (p for p in parts if isinstance(p, ast.Subscript))
        owners += [item.value for item in items if not isinstance(item.ctx, ast.Load)]
        changed = {dotted(owner) or "" for owner in owners} & self._terms.variables.private
        return bound_by(*(part for part in parts if part not in inner)) | changed

    def _forget(self, state: PathState, *nodes: ast.AST) -> None:
        """Drop what may no longer hold once any part of the code has run, any number of times."""
        names = self._touched(*nodes)
        unknown = self._terms.effects.of(self._file, *nodes) is Effect.UNKNOWN
        if unknown or names - self._terms.variables.local:
            state.run_unknown_code()
        for name in sorted(names):
            value = self._terms.logic.fresh()
            if name in self._terms.variables.private:
                self._terms.logic.facts.append(logic.is_exactly(value, list, dict, set))
            self._bind(name, value, state)

    def _bind(self, name: str, value: Term, state: PathState) -> None:
        self._terms.rebindings += 1
        state.bind(name, value)

    def _decide(self, test: ast.expr, state: PathState, guard: Formula) -> Formula:
        outcome = z3.FreshBool()
        if self._is_simple(test):
            self._terms.logic.premise(test.lineno, outcome == self._terms.test(test, state, guard))
        elif isinstance(test, ast.BoolOp):
            parts = [self._decide(part, state, z3.BoolVal(False)) for part in test.values]
            return z3.And(parts) if isinstance(test.op, ast.And) else z3.Or(parts)
        else:
            self._forget(state, test)
        return outcome

    def _evaluate(self, node: ast.expr, state: PathState) -> Term:
        if self._is_simple(node):
            return self._terms.value(node, state)
        if isinstance(node, ast.IfExp):
            holds = self._decide(node.test, state, z3.BoolVal(False))
            return self._either(holds, node.body, node.orelse, state)
        match node:
            case ast.BoolOp(ast.Or(), [first, second]) if self._is_simple(first):
                return self._either(self._terms.test(first, state), first, second, state)
        self._forget(state, node)
        return self._terms.described(node, self._terms.logic.fresh())

    def _either(self, holds: Formula, first: ast.expr, second: ast.expr, state: PathState) -> Term:
        values = (self._evaluate(side, state.fork(z3.BoolVal(True))) for side in (first, second))
        chosen = z3.If(holds, *values)
        self._forget(state, first, second)
        return chosen

    def _assign(self, node: ast.stmt, state: PathState) -> bool:
        """Follow a plain assignment. False for any other statement."""
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                pass
            case ast.AugAssign(target, op, step) if is_number(step) and dotted(target):
                before = parse_expression(unparse(target))
                value = ast.BinOp(before, op, step)
            case _:
                return False
        if dotted(target) not in self._terms.variables.local and not self._is_plain_field(target):
            return False
        result = self._terms.logic.fresh()
        self._terms.logic.premise(node.lineno, result == self._evaluate(value, state))
        if isinstance(target, ast.Attribute):
            state.set_field(target.attr, self._terms.value(target.value, state), result)
        else:
            self._bind(dotted(target) or "", result, state)
        return True

    def _is_plain_field(self, target: ast.expr) -> bool:
        """Whether it is an attribute of `self` whose assignment can change nothing else."""
        cls = class_around(self._file, target)
        if not cls or not isinstance(target, ast.Attribute) or dotted(target.value) != "self":
            return False
        uses = self._terms.variables.uses["self"]
        owners = ancestry(self._terms.effects.source, cls)
        return (
            target.attr not in self._terms.effects.properties
            and all(isinstance(self._file.parents[use], ast.Attribute | ast.Return) for use in uses)
            and not any(_SPECIAL_METHOD.fullmatch(n) for owner in owners for n in owner.members)
            and not any(
                isinstance(getattr(bound, "value", None), ast.Call)
                for owner in owners
                for bound in owner.members.get(target.attr, ())
            )
        )

    def _merge(self, first: PathState | None, second: PathState | None) -> PathState | None:
        """The state where two branches, of which only one runs, meet again."""
        if first is None or second is None:
            return first or second
        merged = first.fork(z3.BoolVal(True))
        merged.path = z3.Or(first.path, second.path)
        if first.epoch != second.epoch:
            merged.run_unknown_code()
        elif first.moment != second.moment:
            merged.advance_moment()
        for name in sorted(first.names.keys() | second.names.keys()):
            if first.names.get(name) is not second.names.get(name) or name == "self":
                values = (self._terms.read(name, side) for side in (first, second))
                merged.bind(name, z3.If(first.path, *values))
        for name in sorted(first.fields.keys() | second.fields.keys()):
            merged.fields[name] = z3.If(first.path, first.field_of(name), second.field_of(name))
        return merged

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, state: PathState) -> PathState | None:
        bounds = None if isinstance(node, ast.While) else self._range(node.iter, state)
        self._forget(state, node)
        inside = state.fork(z3.FreshBool())
        if isinstance(node, ast.While):
            inside.assume(self._decide(node.test, inside, z3.BoolVal(True)))
        elif (
            bounds
            and isinstance(node.target, ast.Name)
            and node.target.id in self._terms.variables.local
        ):
            index = self._terms.logic.observed(self._terms.logic.fresh(int))
            low, high = map(logic.rank, bounds)
            within = z3.FreshBool()
            facts = [
                low <= logic.rank(index),
                logic.rank(index) < high,
                *map(logic.is_whole, bounds),
            ]
            self._terms.logic.premise(node.lineno, within == z3.And(*facts))
            inside.assume(within)
            self._bind(node.target.id, index, inside)
        self._block(node.body, inside)
        self._block(node.orelse, state.fork(z3.FreshBool()))
        if isinstance(node, ast.While) and not contains(node, ast.Break) and not node.orelse:
            state.assume(z3.Not(self._decide(node.test, state, z3.BoolVal(True))))
        return state

    def _range(self, node: ast.expr, state: PathState) -> list[Term] | None:
        if not isinstance(node, ast.Call) or builtin_name(self._file, node.func) != "range":
            return None
        if len(node.args) > 2 or not self._is_simple(node) or unpacks(node):
            return None
        bounds = [self._terms.logic.literal(0), *(self._terms.value(a, state) for a in node.args)]
        return bounds[-2:]

    def _try(self, node: ast.Try, state: PathState) -> PathState | None:
        completes = z3.FreshBool()
        failed = state.fork(z3.Not(completes))
        self._forget(failed, *node.body)
        after = self._block([*node.body, *node.orelse], state.fork(completes))
        for handler in node.handlers:
            matches = z3.FreshBool()
            caught, failed = failed.fork(matches), failed.fork(z3.Not(matches))
            if handler.name:
                self._bind(handler.name, self._terms.logic.fresh(), caught)
            after = self._merge(after, self._block(handler.body, caught))
        if node.finalbody:
            self._forget(state, node)
            self._block(node.finalbody, state)
        return self._block(node.finalbody, after)

    def _with(self, node: ast.With | ast.AsyncWith, state: PathState) -> PathState | None:
        self._forget(state, *node.items)
        state.run_unknown_code()
        completes = z3.FreshBool()
        after = self._block(node.body, state.fork(completes))
        names = ((last_name(item.context_expr) or "").lower() for item in node.items)
        if not all(name.strip("_") in _NEVER_SWALLOW for name in names):
            swallowed = state.fork(z3.Not(completes))
            self._forget(swallowed, *node.body)
            after = self._merge(after, swallowed)
        if after:
            after.run_unknown_code()
        return after
