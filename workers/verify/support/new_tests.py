"""The patch's own tests fail on the base, and cover every difference that replay finds."""

from fixers.node_ids import holds
from fixers.wording import count
from workers.verify.context import RunContext
from workers.verify.replay.comparison import ComparedCall
from workers.verify.replay.doubts import doubtful
from workers.verify.replay.reach import reaches_all
from workers.verify.replay.runs import replay_of
from workers.verify.replay.targets import product_changes


def support(context: RunContext) -> str | None:
    goal, traced = context.goal, context.traced
    if not (goal and goal.carried and traced):
        return None
    changes = [(file, change) for file, change in product_changes(context) if not change.is_empty]
    if not changes or any(file.not_run(traced.executed) for file, _ in changes):
        return None
    replay = replay_of(context)
    if not reaches_all(replay, context, adds_names=True):
        return None
    if any(doubtful(replay.calls, replay, context)):
        return None
    if not replay.targets:
        return "Its tests fail on the base and run all that it adds, and it changes no older code."
    changed = [call for call in replay.calls if call.differs(call.base, call.patch)]
    recorded = [call for call in changed if call.change is None]
    # A call of an older test that now gives something else is a change that no test asks for.
    if not recorded or not all(any(holds(t, call.test) for t in goal.tests) for call in recorded):
        return None
    covered = set(map(_behaviour, recorded))
    if any(_behaviour(call) not in covered for call in changed):
        return None
    return (
        f"Its tests fail on the base and run every changed line. Of "
        f"{count(len(replay.calls), 'replayed call')}, each that differs takes the same lines "
        "and ends in the same way as a call in those tests."
    )


def _behaviour(call: ComparedCall) -> tuple[object, ...]:
    sides = ((one.lines, one.raised) for one in (call.base, call.patch) if one)
    return (call.target, *sides)
