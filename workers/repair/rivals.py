"""Chooses among the patches that pass the gate."""

import ast
from collections.abc import Sequence

from fixers.lab import Culprit
from fixers.proposal import Kind
from workers.repair.draft import Draft
from workers.repair.gate import Passed
from workers.repair.history import line_history
from workers.repair.workbench import Workbench


def outranks(one: Draft, other: Draft) -> bool:
    """Whether `other` adds nothing beside `one`: it behaves the same, or admits more."""
    ours, theirs = _admitted(one), _admitted(other)
    return bool(ours and theirs and ours < theirs) or _behave_alike(one, other)


def survivors(found: Sequence[Passed]) -> list[Passed]:
    """The patches that none outranks. More than one means that the tests cannot decide."""
    # A patch that cures more of the ticket's tests is no rival of one that leaves them red.
    fewest = min((_left_red(passed) for passed in found), default=0)
    kept: list[Passed] = []
    for passed in (passed for passed in found if _left_red(passed) == fewest):
        if not any(outranks(other.draft, passed.draft) for other in kept):
            kept = [other for other in kept if not outranks(passed.draft, other.draft)] + [passed]
    return kept


def is_settled(found: Sequence[Passed]) -> bool:
    """Whether more proposals could not change the outcome."""
    if any(Kind.MODEL in passed.draft.kinds for passed in found):
        return True
    return len(survivors(found)) > 1 and not any(_admitted(passed.draft) for passed in found)


def may_treat_a_symptom(draft: Draft, culprit: Culprit | None, bench: Workbench) -> bool:
    """Whether a check is widened although the culprit changed something else: the value."""
    checks = [step.widening for step in draft.steps if step.widening]
    if not (culprit and checks):
        return False
    return not any(
        commit.id == culprit.commit.id
        for check in checks
        for commit in line_history(
            bench.repository, bench.base, check.path, check.first_line, check.last_line
        )
    )


def _left_red(passed: Passed) -> int:
    return len(passed.goal.excused) if passed.goal else 0


def _admitted(draft: Draft) -> frozenset[str]:
    return frozenset().union(*(step.widening.admits for step in draft.steps if step.widening))


def _behave_alike(one: Draft, other: Draft) -> bool:
    prints = [[step.behaviour for step in draft.steps] for draft in (one, other)]
    if all(prints[0]) and prints[0] == prints[1]:
        return True
    return all(_syntax(one, path) == _syntax(other, path) for path in {*one.paths, *other.paths})


def _syntax(draft: Draft, path: str) -> str:
    file = draft.source[path]
    return ast.dump(file.tree) if file.tree else file.text
