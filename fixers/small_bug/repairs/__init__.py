"""The classic one-line repairs."""

import ast
from collections.abc import Iterator

from fixers.small_bug.repairs.absences import guards, missing_returns, truthiness
from fixers.small_bug.repairs.conversions import conversions
from fixers.small_bug.repairs.counting import bounds_past_the_end, off_by_one, unwrapped_sums
from fixers.small_bug.repairs.kernels import kernel_slips
from fixers.small_bug.repairs.launches import launch_slips
from fixers.small_bug.repairs.mix_ups import missing_imports, near_misses, swapped_arguments
from fixers.small_bug.repairs.operators import negations, operators
from fixers.small_bug.statement import Repair, SuspectStatement

_KINDS = (
    missing_imports,
    near_misses,
    kernel_slips,
    launch_slips,
    bounds_past_the_end,
    unwrapped_sums,
    guards,
    conversions,
    operators,
    negations,
    truthiness,
    off_by_one,
    swapped_arguments,
    missing_returns,
)


def repairs(suspect: SuspectStatement) -> Iterator[Repair]:
    for kind in _KINDS:
        yield from (one for one in kind(suspect) if one.from_error or not _is_failed_check(suspect))


def _is_failed_check(suspect: SuspectStatement) -> bool:
    """Checks are left to the `assertion` fixer, which needs a reason to widen one."""
    frame = next(iter(suspect.failure.frames), None)
    failed = (
        suspect.file.statement_at(frame.line) if frame and frame.path == suspect.file.path else None
    )
    if isinstance(suspect.statement, ast.Assert | ast.Raise):
        return True
    return isinstance(failed, ast.Raise) and suspect.file.parents[failed] is suspect.statement
