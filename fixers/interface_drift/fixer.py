"""Tries each kind of drift in turn."""

from collections.abc import Iterator

from fixers.analysis.overrides.renames import renames
from fixers.interface_drift import (
    attributes,
    callers,
    coroutines,
    definitions,
    lookups,
    methods,
    modules,
    outdated_fakes,
    overrides,
    placeholders,
    results,
    slips,
    strings,
)
from fixers.interface_drift.context import NAME, FailureContext
from fixers.interface_drift.direction import check_direction
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline

# First those that the error points at, then those that must search the culprit's changes.
_KINDS = (
    *(modules, definitions, overrides, callers, attributes, outdated_fakes, placeholders, slips),
    *(coroutines, methods, results, strings, lookups),
)


class InterfaceDrift:
    """Updates the callers, subclasses and fakes that a change of interface left behind.

    It compares a definition before and after a commit, and where that is not enough, rewrites a
    call as the commit rewrote its own. It follows:

    - a renamed or moved module, function, attribute, parameter or string key;
    - a name that a deleted module only imported and passed on;
    - a new, removed, reordered or keyword-only parameter, or field of a dataclass;
    - a result that became a tuple, a dict, an object or a coroutine;
    - a function that became a method, and a method that became a property;
    - a new attribute that a fake lacks, an `object()` or None that is now used, and a `patch`
      whose target is no longer looked up.

    A new parameter gets the value that keeps the old behaviour, or else what other callers pass.
    A fake gets the real class's own default, or the constant that the code had before. In test
    code it also adds a missing import, and corrects a name that is one letter away from the only
    one that exists.

    What a test expects stays as it is, and product code gains no fallback for a fake's sake. A
    rename is guessed from the definitions only where there is no history, since a use may be ahead
    of its definition; the pull request is then a draft. It declines when the meaning changed with
    the name (another unit, the opposite sense), when dropping an argument would change what a call
    does, and when nothing shows the value to pass.
    """

    name = NAME
    kind = Kind.DRIFT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure):
            return
        try:
            guarded = renames(problem, source, lab, NAME)
        except Decline:
            return
        # `subclass-guard` makes these renames in product code, but may not edit tests.
        yield from (one for one in guarded if any(source.is_test(edit.path) for edit in one.edits))
        if not guarded:
            yield from _updates(FailureContext(problem, source, lab))


def _updates(context: FailureContext) -> Iterator[Proposal]:
    offered, reasons = False, []
    for kind in _KINDS:
        try:
            for one in kind.proposals(context):
                # A slip in a test is mended by going back, and no interface is involved.
                if kind is not slips:
                    check_direction(context, one)
                yield one.model_copy(update={"fallback": offered})
                offered = True
        except Decline as reason:
            reasons.append(str(reason))
    if reasons and not offered:
        context.lab.decline(reasons[0])
