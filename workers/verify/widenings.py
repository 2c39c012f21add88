"""What the checks that a patch changes admit in the failing tests. The harness keeps the runs."""

from fixers.analysis.widenings.changed_checks import ChangedCheck, changed_checks
from fixers.analysis.widenings.compare import Widened, compare
from fixers.analysis.widenings.failed_check import FailedCheck, failed_check
from fixers.proposal import Edit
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
    """Empty unless a test stops at a check, so that other patches pay nothing."""
    diff, failed = context.diff, failed_checks(context)
    paths = [file.path for file in _edited(context)]
    return changed_checks(diff.before, diff.after, paths, failed) if failed else []


def edits(context: StaticContext) -> list[Edit]:
    return [edit for file in _edited(context) for edit in file.old.edits_to(file.new.text)]


def widened(context: RunContext) -> list[Widened]:
    checks = changed(context)
    if not 0 < len(checks) <= _MOST_CHECKS:
        return []
    return compare(checks, edits(context), BaseLab(context.harness, context.goal))


def is_restored(context: StaticContext, check: ChangedCheck) -> bool:
    """Whether the last good commit had all that the patch changes in the check."""
    files = {file.path: file for file in context.diff.files}
    return all(context.is_restored(files[new.file.path], new.node) for new in check.changed_code)


def _edited(context: StaticContext) -> list[FileDiff]:
    return [f for f in context.diff.parsed if f.state == "changed" and not context.is_test(f)]
