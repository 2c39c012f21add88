"""Picks the few differences that a right patch seldom makes."""

from collections.abc import Iterator

from fixers.node_ids import holds
from workers.verify.context import RunContext
from workers.verify.replay.additions import kept_additions
from workers.verify.replay.comparison import ComparedCall, Replay
from workers.verify.replay.outcomes import CallOutcome


def doubtful(
    calls: list[ComparedCall], replay: Replay, context: RunContext
) -> Iterator[tuple[str, ComparedCall, CallOutcome]]:
    """The calls that raise a doubt, each with the finding's name and the older outcome to show."""
    additions = kept_additions(context)
    for call in calls:
        base, good, patch = call.base, call.good, call.patch
        differences = call.visible(base, patch)
        if not (base and differences):
            continue
        if context.goal is None:
            yield "changed-behaviour", call, base
        elif differences == ["message"] or (good and not call.visible(good, patch)):
            continue
        elif _admits_more(call, replay, context.goal.tests):
            yield "admits-more", call, base
        elif good and not call.visible(good, base):
            yield "beyond-the-culprit", call, base
        elif good and not good.is_crash and additions.isdisjoint(patch.lines):
            yield "unlike-last-good", call, good


def _admits_more(call: ComparedCall, replay: Replay, failing: tuple[str, ...]) -> bool:
    """Whether the varied value is what the base refused, and no failing test needs it."""
    change, base = call.change, call.base
    if not (change and base and base.is_refusal and not call.patch.raised):
        return False
    used = (
        recorded.used.get(change.place, {}).get(change.aspect)
        for (target, test), calls in replay.recorded.items()
        if target == call.target and any(holds(one, test) for one in failing)
        for recorded in calls
    )
    if change.label in used:
        return False
    family = [other for other in replay.calls if other.origin == call.origin and other.base]
    if not any(other.change is None and other.base and other.base.raised for other in family):
        # A number is refused for how it stands to others, which may be as in the failing call.
        return change.aspect != "number"
    # The recorded call is refused too: this value matters only if another one would get past.
    return any(
        other.change
        and (other.change.place, other.change.aspect) == (change.place, change.aspect)
        and other.base
        and not other.base.raised
        for other in family
    )
