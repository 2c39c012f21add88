"""Chooses among the patches that pass the gate."""

import ast
from collections.abc import Sequence

from fixers.proposal import Kind
from workers.repair.candidate import Candidate
from workers.repair.search.proof import ProvedPatch


def outranks(one: Candidate, other: Candidate) -> bool:
    """Whether `one` makes `other` needless: that behaves the same, or widens a check further."""
    ours, theirs = _admitted(one), _admitted(other)
    return bool(ours and theirs and ours < theirs) or _behave_alike(one, other)


def survivors(found: Sequence[ProvedPatch]) -> list[ProvedPatch]:
    """The patches that none outranks. More than one means that the tests cannot decide."""
    # A patch that cures more of the ticket's tests is no rival of one that leaves them red.
    fewest = min((_left_red(proved) for proved in found), default=0)
    kept: list[ProvedPatch] = []
    for proved in (proved for proved in found if _left_red(proved) == fewest):
        if not any(outranks(other.candidate, proved.candidate) for other in kept):
            kept = [other for other in kept if not outranks(proved.candidate, other.candidate)]
            kept.append(proved)
    return kept


def is_settled(found: Sequence[ProvedPatch]) -> bool:
    """Whether more proposals could not change the outcome."""
    if any(proved.candidate.kinds & {Kind.MODEL, Kind.EXPECTATION} for proved in found):
        return True
    return len(survivors(found)) > 1 and not any(_admitted(proved.candidate) for proved in found)


def _left_red(proved: ProvedPatch) -> int:
    return len(proved.goal.excused) if proved.goal else 0


def _admitted(candidate: Candidate) -> frozenset[str]:
    return frozenset().union(*(step.widening.admits for step in candidate.steps if step.widening))


def _behave_alike(one: Candidate, other: Candidate) -> bool:
    prints = [[step.behaviour for step in candidate.steps] for candidate in (one, other)]
    if all(prints[0]) and prints[0] == prints[1]:
        return True
    return all(_syntax(one, path) == _syntax(other, path) for path in {*one.paths, *other.paths})


def _syntax(candidate: Candidate, path: str) -> str:
    file = candidate.source[path]
    return ast.dump(file.tree) if file.tree else file.text
