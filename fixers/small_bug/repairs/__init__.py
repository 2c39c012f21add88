"""The classic one-line repairs."""

import ast
from collections.abc import Iterator

from fixers.small_bug.repairs.absences import guards, missing_returns, truthiness
from fixers.small_bug.repairs.conversions import conversions, tensors
from fixers.small_bug.repairs.counting import off_by_one
from fixers.small_bug.repairs.mix_ups import missing_imports, near_misses, swapped_arguments
from fixers.small_bug.repairs.operators import negations, operators
from fixers.small_bug.repairs.site import Repair, Site

_KINDS = (
    missing_imports,
    near_misses,
    tensors,
    guards,
    conversions,
    operators,
    negations,
    truthiness,
    off_by_one,
    swapped_arguments,
    missing_returns,
)


def repairs(site: Site) -> Iterator[Repair]:
    for kind in _KINDS:
        yield from (repair for repair in kind(site) if repair.is_told or not _is_failed_check(site))


def _is_failed_check(site: Site) -> bool:
    """A check that fires is widened for a reason, by its own fixer, and never by a guess."""
    frame = next(iter(site.failure.frames), None)
    failed = site.file.statement_at(frame.line) if frame and frame.path == site.file.path else None
    if isinstance(site.statement, ast.Assert | ast.Raise):
        return True
    return isinstance(failed, ast.Raise) and site.file.parents[failed] is site.statement
