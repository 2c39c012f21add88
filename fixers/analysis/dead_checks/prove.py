"""Asks z3 whether a check can fire."""

import ast
from typing import NamedTuple

import z3

from fixers.analysis.checks import Guard
from fixers.analysis.dead_checks import logic
from fixers.analysis.dead_checks.constants import Constants
from fixers.analysis.dead_checks.effects import Effect, Effects
from fixers.analysis.dead_checks.logic import Formula
from fixers.analysis.dead_checks.paths import PathWalk
from fixers.analysis.dead_checks.terms import Terms
from fixers.analysis.nodes import contains
from fixers.parsing import unparse
from fixers.source import Source

# A count of the solver's steps, so that the answer does not depend on the machine's load.
_EFFORT = 2_000_000
_DOUBTS = {
    logic.HINTS_HOLD: "The proof relies on an `int` annotation, which Python does not enforce.",
    logic.SIZES_ARE_WHOLE: "The proof assumes that a limit compared with a size is never NaN.",
    logic.NO_ARRAYS: "The proof assumes a container that is false only if empty, unlike an array.",
}
_OBSTACLES = {
    logic.ASSERTS_RUN: "only an earlier `assert` rules it out, and `python -O` skips that",
    logic.NO_NAN: "a NaN gets past the earlier checks and makes it fire",
}


class Relation(NamedTuple):
    """Two measures of different arguments, such as their leading dimensions, that are equal."""

    first: ast.expr
    second: ast.expr
    arguments: tuple[str, str]

    def __str__(self) -> str:
        return f"{unparse(self.first)} == {unparse(self.second)}"


class Proof(NamedTuple):
    grounds: tuple[int, ...]
    """The lines that together rule the check out."""
    doubts: tuple[str, ...] = ()

    def given(self, check: Guard) -> str:
        """The grounds in words."""
        shown = (
            f"line {n} (`{check.file.lines[n - 1].strip().rstrip(':')}`)" for n in self.grounds
        )
        return " and ".join(shown) or "the form of its condition"


class Unproved(NamedTuple):
    why: str


class Prover:
    def __init__(self, source: Source) -> None:
        self._effects = Effects(source)
        self._constants = Constants(source)

    def prove(self, check: Guard, given: Relation | None = None) -> Proof | Unproved:
        try:
            return self._prove(check, given)
        except RecursionError:
            return Unproved("the function is nested too deeply to follow")

    def _prove(self, check: Guard, given: Relation | None) -> Proof | Unproved:
        test = check.test
        if contains(test, ast.NamedExpr) or self._effects.of(check.file, test) is not Effect.PURE:
            return Unproved(
                "its condition may have a side effect, or give another answer each time"
            )
        terms = Terms(check.file, check.function, self._effects, self._constants)
        terms.unchanging = set(given.arguments) if given else set()
        state = PathWalk(check, terms).state_at_check()
        if state is None:
            return Unproved("the paths that lead to it could not be followed")
        if given:
            state.assume(terms.value(given.first, state) == terms.value(given.second, state))
        if isinstance(check.node, ast.Assert):
            state.assume(logic.ASSERTS_RUN)
        fires = terms.test(test, state, z3.BoolVal(True)) == check.fires_when
        solver = z3.SimpleSolver()
        solver.set("rlimit", _EFFORT)
        solver.add(*terms.logic.facts, *terms.logic.laws(), state.path)
        return _decide(solver, fires, terms.logic.premises)


def _decide(solver: z3.Solver, fires: Formula, premises: dict[int, Formula]) -> Proof | Unproved:
    def impossible(*assumed: Formula) -> bool:
        return bool(solver.check(*assumed) == z3.unsat)

    known = list(premises.values())
    if not impossible(fires, *known, *_DOUBTS):
        whys = (
            why for fact, why in _OBSTACLES.items() if impossible(fires, fact, *known, *_DOUBTS)
        )
        usual = "the code before it does not rule it out, or its values may change in between"
        return Unproved(next(whys, usual))
    if impossible(*known, *_DOUBTS):
        return Unproved("no path reaches it at all, so more than this check is dead")
    needed = [*_DOUBTS, *reversed(known)]
    for fact in list(needed):
        rest = [other for other in needed if other is not fact]
        if impossible(fires, *rest):
            needed = rest
    kept = {fact.get_id() for fact in needed}
    return Proof(
        grounds=tuple(sorted(line for line, fact in premises.items() if fact.get_id() in kept)),
        doubts=tuple(doubt for fact, doubt in _DOUBTS.items() if fact.get_id() in kept),
    )
