"""Proposes the narrowest widenings of a failed check that admit the rejected state."""

import ast
from collections.abc import Iterator
from itertools import product

from fixers.analysis.mentions import spoken
from fixers.analysis.widenings.failed_check import FailedCheck, failed_check, inside_predicate
from fixers.assertion import bounds, instances, members, predicates
from fixers.assertion.clauses import Clause, Part, clauses_of, parse
from fixers.assertion.evidence import Intent
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import observe
from fixers.assertion.write_up import proposals
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.syntax.history import version

_WIDENERS = {
    "member": members.widen,
    "equal": members.widen,
    "predicate": predicates.widen,
    "type": instances.widen,
    "bound": bounds.widen,
}
_MOST_WAYS = 4
_NO_STATE = {"corrupt", "invalid", "undefined", "uninitialized", "unknown", "unset", "unsupported"}


class AssertionRelaxation:
    """Widens a check in product code by the least that admits a legitimate state.

    The check is an `assert`, an `if …: raise`, or a condition given to a helper that raises. The
    fixer observes the values at the failure, finds the false clause, and adds one thing in the
    code's own words: the narrowest sibling predicate, a member of a tuple or named set, a type or
    dtype, or a bound's edge. A named set that also decides something else stays as it is. The
    message is brought up to date where its wording is plain. A copy of the check in the
    same file follows, if its own code handles the state.

    Evidence that the state is intended is code behind the check that handles it, a condition that
    groups it with the accepted states, an annotation or a default. Without evidence the pull
    request is a draft, and the state must be one that the program defines: an enum member, a named
    constant, or a type or dtype like the accepted ones. A string, a number or `None` needs
    evidence, and so does a state that the check's own comment or message names.

    A bound is widened only for a value that the test itself passes in, and always as a draft.

    It never deletes a check, makes one always true, widens one for a mock or a fake, or touches an
    assert in a test. A check that the culprit added or changed stays, and so does a helper's bound
    that serves several quantities.
    """

    name = "assertion"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure):
            return
        check = failed_check(problem, source)
        if check is None or check.file.is_test:
            return
        try:
            for way in _ways_past(check, problem, source, lab):
                yield from proposals(way, problem, lab, self.name)
        except Decline as reason:
            lab.decline(str(reason))


def _ways_past(
    check: FailedCheck, failure: Failure, source: Source, lab: Lab
) -> list[list[Intent]]:
    """The sets of widenings that let the state pass; those with evidence, if any has some."""
    whole = parse(check)
    state = observe(check, whole, failure, source, lab)
    if state is None:
        raise Decline(f"The values at {check.place} could not be observed.")
    reasons: list[str] = []
    context = CheckContext(source, check, whole, state, failure, lab)
    ways = _ways(context, whole, reasons)
    if ways:
        return ([way for way in ways if all(i.evidence for i in way)] or ways)[:_MOST_WAYS]
    false = [clause for clause in clauses_of(whole) if not state.meets(clause)]
    for clause in false:
        if inner := inside_predicate(check, source, clause.node, clause.wanted):
            return _ways_past(inner, failure, source, lab)
    raise Decline(
        reasons[0]
        if reasons
        else f"The check at {check.place} fails on `{false[0].code}`, and no small change to it "
        "lets only this value through."
    )


def _ways(context: CheckContext, part: Part, reasons: list[str]) -> list[list[Intent]]:
    if isinstance(part, Clause):
        try:
            options = _WIDENERS[part.form](context, part) if part.form in _WIDENERS else ()
            return [[_justified(context, option)] for option in options]
        except Decline as reason:
            reasons.append(str(reason))
            return []
    unmet = [
        _ways(context, inner, reasons) for inner in part.parts if not context.state.meets(inner)
    ]
    if part.needs_all:
        return [[intent for way in ways for intent in way] for ways in product(*unmet)]
    # Alternatives about one subject are one widening, best written at the end of their chain.
    by_effect = {
        tuple((i.option.admits, i.option.is_fallback) for i in way): way
        for ways in unmet
        for way in ways
    }
    if all(isinstance(inner, Clause) for inner in part.parts):
        return list(by_effect.values())
    return [way for ways in unmet for way in ways]


def _justified(context: CheckContext, option: Option) -> Intent:
    intent = Intent(context, option)
    start = f"The check at {context.check.place} rejects `{option.new}`"
    if culprit := _culprit_that_wrote(context, option):
        raise Decline(f"{start} since commit {culprit[:8]} wrote it so, which may be on purpose.")
    if option.needs_evidence and not (intent.handlers if option.clause.denies else intent.evidence):
        raise Decline(f"{start}. No code shows that it is intended, and {option.needs_evidence}.")
    if option.clause.form != "bound" and not intent.handlers and intent.is_known_to_check:
        raise Decline(f"{start}, which its own comment or message names and no code handles.")
    # Nothing that a run shows tells such a member from a new mode.
    if not intent.evidence and spoken(option.new).lower() in _NO_STATE:
        raise Decline(f"{start}, which by its name marks a fault elsewhere.")
    return intent


def _culprit_that_wrote(context: CheckContext, option: Option) -> str | None:
    """The culprit, if the tests passed before it and it changed the check or the set to widen."""
    culprit, check = context.lab.culprit(), context.check
    if not (culprit and culprit.parent_passed):
        return None
    file = context.source[option.edits[0].path]
    edited = file.statement_at(file.line_of(option.edits[0].start))
    for home, node in ((check.file, check.condition), (file, getattr(edited, "value", None))):
        if node and home.path in culprit.paths:
            before = version(context.lab, culprit.commit.parent, home.path)
            if not before or ast.dump(node) not in map(ast.dump, before.parents):
                return culprit.commit.id
    return None
