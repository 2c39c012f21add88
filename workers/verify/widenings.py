"""Finds the checks that a patch loosens, and what they now admit. The harness keeps the runs."""

import ast
from contextlib import suppress

from fixers.analysis.checks import checks_in
from fixers.analysis.widenings.changed_checks import ChangedCheck, changed_checks
from fixers.analysis.widenings.compare import PartValue, Widened, compare, probe_at, visits
from fixers.analysis.widenings.failed_check import FailedCheck, failed_check
from fixers.analysis.widenings.handlers import StateUses, key
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.history import scope_at, scope_path
from fixers.syntax.names import Definition, Function
from workers.trials.lab import BaseLab
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import FileDiff

_MOST_CHECKS = 8


def failed_checks(context: StaticContext) -> list[FailedCheck]:
    """The checks in product code at which the tests stop on the base."""
    goal = context.goal
    failures = (goal.failure, *goal.failing.values()) if goal else ()
    found = (failed_check(failure, context.diff.before) for failure in failures)
    return list({c.statement: c for c in found if c and not c.file.is_test}.values())


def changed(context: StaticContext) -> list[ChangedCheck]:
    """The checks that the patch changes. Empty, at no cost, unless a test stops at a check."""
    diff, failed = context.diff, failed_checks(context)
    paths = [file.path for file in _edited(context)]
    return changed_checks(diff.before, diff.after, paths, failed) if failed else []


def edits(context: StaticContext) -> list[Edit]:
    return [edit for file in _edited(context) for edit in file.old.edits_to(file.new.text)]


def widened(context: RunContext) -> list[Widened]:
    """The changed checks, each with the states that it admits and refuses in a run."""
    checks = changed(context)
    if not 0 < len(checks) <= _MOST_CHECKS:
        return []
    return compare(checks, edits(context), BaseLab(context.harness, context.goal))


def is_restored(context: StaticContext, check: ChangedCheck) -> bool:
    """Whether the last good commit had all that the patch changes in the check."""
    files = {file.path: file for file in context.diff.files}
    return all(context.is_restored(files[new.file.path], new.node) for new in check.changed_code)


def _edited(context: StaticContext) -> list[FileDiff]:
    return [file for file in context.product if file.state == "changed"]


def handlers_of(
    source: Source, widened: Widened, value: PartValue, at: FailedCheck
) -> list[Definition]:
    """The code for `value` behind the check, whose version in `source` is `at`."""
    return uses_of(source, value, at._replace(caller=widened.check.old.caller)).handlers


def is_newer_than_last_good(context: RunContext, widened: Widened) -> bool:
    """Whether the culprit added the check, and the tests passed with the same state before it.

    A state that the check names, or that a culprit took out of it, was refused on purpose.
    """
    old, good, goal = widened.check.old, context.last_good, context.goal
    parent = context.culprit.commit.parent if context.culprit else None
    if not (good and goal and parent and old.function and old.file.path in good):
        return False
    file, failing = good[old.file.path], widened.failing
    function = scope_at(file, scope_path(old.file, old.function))
    if not isinstance(function, Function):
        return False
    had, has = (
        sum(check.node in {*ast.walk(scope)} for check in checks_in(side))
        for side, scope in ((file, function), (old.file, old.function))
    )
    code = (old.condition, *(before.node for before, _ in widened.check.inputs))
    named = {key(node) for root in code for node in ast.walk(root)}
    if had >= has or not failing or named & keys_of({value.label for value in failing}):
        return False
    at_entry = {"line": function.body[-1].lineno, "when": "call"}
    probe = probe_at(old, widened.check, ONLY_NAMES=True).model_copy(update=at_entry)
    trial = context.harness.attempt(goal, commit=parent, probes=[probe])
    (run,) = context.harness.run_all([trial], despite_obstacles=True)
    states = [visit.state.items() for visit in visits(run.observations, 0)]
    return goal.shortfall(run) is None and all(
        any({(part, was.state[part]) for part in was.anchors} <= state for state in states)
        for was, _ in widened.visits
    )


def uses_of(source: Source, value: PartValue, check: FailedCheck) -> StateUses:
    is_type = value.part.startswith("type(")
    subject = (value.part[len("type(") : -1] if is_type else value.part).rpartition(".")[2]
    return StateUses(source, check, keys_of({value.label}), subject, is_type)


def keys_of(labels: set[str]) -> set[str]:
    with suppress(SyntaxError):
        return set(map(key, labels))
    return set()
