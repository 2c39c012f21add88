"""Finds a relation between two arguments that makes a check dead, and tests it in every call."""

import ast
import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from fixers.analysis.checks import Guard
from fixers.analysis.dead_checks.prove import Proof, Prover, Relation, Unproved
from fixers.analysis.nodes import nodes_in, strings_in
from fixers.dead_check.callers import Caller, callers_of
from fixers.lab import Lab, Observation, Probe
from fixers.parsing import unparse
from fixers.source import Source
from fixers.syntax.calls import parameters
from fixers.syntax.names import bindings, own_nodes
from fixers.syntax.values import probe_code

_MEASURE = re.compile(
    r"len\((\w+)\)|(\w+)\.(?:shape(?:\[[-\d:]+\])?|size\(-?\d*\)|numel\(\)|dim\(\)|ndim|dtype|device)"
)


class Observed(NamedTuple):
    relation: Relation
    calls: int
    tests: int
    reached: list[Caller]
    unreached: list[Caller]


def relations(check: Guard, prover: Prover) -> Iterator[tuple[Relation, Proof]]:
    """The relations between two arguments that would make the check dead."""
    passed = {name for name in parameters(check.function) if _is_as_passed(check, name)}
    measures: dict[str, tuple[str, ast.expr]] = {}
    for node in own_nodes(check.function):
        if (
            isinstance(node, ast.Call | ast.Attribute | ast.Subscript)
            and node.lineno <= check.lines[-1]
        ):
            match = _MEASURE.fullmatch(unparse(node))
            if match and (name := match[1] or match[2]) in passed - {"self"}:
                measures.setdefault(match[0], (name, node))
    # The narrowest measure first: equal leading dimensions ask less than equal shapes.
    ordered = [measures[text] for text in sorted(measures, key=lambda text: text.endswith("shape"))]
    for (one, first), (other, second) in permutations(ordered, 2):
        alike = unparse(first).replace(one, "", 1) == unparse(second).replace(other, "", 1)
        lengths = all(re.search(r"^len|[\[(]0[\])]$", unparse(m)) for m in (first, second))
        if (
            one != other
            and (alike or lengths)
            and (first.lineno, first.col_offset) < (second.lineno, second.col_offset)
        ):
            relation = Relation(first, second, (one, other))
            if isinstance(proof := prover.prove(check, relation), Proof):
                yield relation, proof


def _is_as_passed(check: Guard, name: str) -> bool:
    """Whether a parameter still holds the caller's argument at the check."""
    loops = [n for n in check.file.ancestors(check.node) if isinstance(n, ast.For | ast.While)]
    end = (loops[-1].end_lineno if loops else check.node.lineno) or 0
    return all(getattr(node, "lineno", 0) > end for node in bindings(check.function)[name][1:])


def observe(check: Guard, relation: Relation, source: Source, lab: Lab) -> Observed | Unproved:
    if expecting := _test_expecting(check, source):
        return Unproved(f"{expecting} expects its error")
    tests = lab.related_tests([check.file.path])
    expressions = [unparse(relation.first), unparse(relation.second)]
    codes = (
        probe_code(__package__, "relation", EXPRESSIONS=expressions, EQUAL=equal)
        for equal in (True, False)
    )
    probes = [Probe(path=check.file.path, line=check.test.lineno, code=code) for code in codes]
    seen = lab.trial(tests=tests, probes=probes).observations if tests else ()
    for unequal in (each for each in seen if each.probe == 1 and not each.error):
        return Unproved(
            f"`{relation}` does not hold in {unequal.test}: the values are {unequal.value}"
        )
    equal = [each for each in seen if each.probe == 0 and not each.error]
    callers = callers_of(source, check.file, check.function, relation.arguments)
    reached = [caller for caller in callers if any(_passes(each, caller) for each in equal)]
    if not reached:
        return Unproved(
            f"it rests on `{relation}`, and no test reaches it through a caller in product code"
        )
    unreached = [caller for caller in callers if caller not in reached and not caller.absent]
    if why := _objection(relation, [caller for caller in reached if not caller.absent], unreached):
        return Unproved(why)
    return Observed(relation, len(equal), len({each.test for each in equal}), reached, unreached)


def _passes(observation: Observation, caller: Caller) -> bool:
    return any(caller.is_at(frame.path, frame.line) for frame in observation.stack[:-1])


def _objection(relation: Relation, reached: list[Caller], unreached: list[Caller]) -> str | None:
    both = " and ".join(f"`{name}`" for name in relation.arguments)
    known = [caller.origin for caller in reached if caller.origin]
    for caller in reached + unreached:
        if caller.origin is None:
            return (
                f"it rests on `{relation}`, and {caller.place} does not show where {both} come from"
            )
        if not caller.origin.related:
            return (
                f"it rests on `{relation}`, but {caller.place} gets {both} from unrelated sources"
            )
        if not any(
            o.recipe == caller.origin.recipe and caller.origin.makers <= o.makers for o in known
        ):
            how = f"gets {both} in another way than the tested callers"
            return f"it rests on `{relation}`, but {caller.place} {how}"
    return None


def _test_expecting(check: Guard, source: Source) -> str | None:
    """The place of a test that expects this check's message, even if it cannot run here."""
    for file in source.mentioning("match=", "Regex"):
        calls = nodes_in(file.tree, ast.Call) if file.is_test else []
        for call in (call for call in calls if "raises" in unparse(call.func).lower()):
            values = [*call.args, *(word.value for word in call.keywords)]
            for text in (t for v in values if isinstance(v, ast.Constant) for t in strings_in(v)):
                if text in check.message and check.file.text.count(text) == 1:
                    return f"{file.path}:{call.lineno}"
    return None
