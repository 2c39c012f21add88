"""The patch brings back what the last good commit did, and keeps what the culprit meant to add."""

import ast
from collections.abc import Iterator

from fixers.node_ids import holds
from fixers.wording import count, listing
from workers.git import Change
from workers.history.intent import is_accident
from workers.trials.goal import Goal
from workers.verify.context import RunContext
from workers.verify.replay.additions import kept_additions, words
from workers.verify.replay.comparison import ComparedCall
from workers.verify.replay.reach import conditions, reaches_all
from workers.verify.replay.runs import replay_of
from workers.verify.replay.targets import product_changes

_MOST_HUNKS = 6


def support(context: RunContext) -> str | None:
    goal, culprit, diff = context.goal, context.culprit, context.diff
    if not (goal and culprit and context.last_good) or any(map(context.is_test, diff.files)):
        return None
    replay = replay_of(context)
    calls = [call for call in replay.calls if call.good]
    if {call.target for call in calls} != set(replay.targets) or not reaches_all(replay, context):
        return None
    if not any(_is_mended(call, goal) for call in calls) or _adds_a_condition(context):
        return None
    additions = kept_additions(context)
    # Where only the base can be compared, the call uses what came with the culprit or later.
    others = [call for call in replay.calls if call.visible(call.good or call.base, call.patch)]
    if any(additions.isdisjoint(call.patch.lines) for call in others):
        return None
    if any(call.base and call.good and not call.differs(call.base, call.good) for call in others):
        return None
    # Such calls have no reference, so the patch may only combine what people wrote.
    if others and _invents(context):
        return None
    if not is_accident(culprit, context.harness.repository, diff.before, diff.after):
        return None
    if not _needs_every_hunk(goal, context):
        return None
    alike = sum(not call.visible(call.good, call.patch) for call in calls)
    rest = " The others run code that was added since, and is kept." if alike < len(calls) else ""
    return (
        f"On {alike} of {count(len(calls), 'replayed call')} of "
        f"{listing(target.name for target in replay.targets)}, the failing one among them, it "
        f"behaves as the last good commit did.{rest}"
    )


def _is_mended(call: ComparedCall, goal: Goal) -> bool:
    """Whether it is a failing test's call, which the patch makes end as on the last good commit."""
    is_failing = call.change is None and any(holds(test, call.test) for test in goal.tests)
    is_restored = not call.visible(call.good, call.patch)
    return is_failing and is_restored and call.differs(call.base, call.patch)


def _adds_a_condition(context: RunContext) -> bool:
    """Whether the patch has a condition that neither older tree has.

    Calls that were not replayed might take its other branch.
    """
    for file, change in product_changes(context):
        good = (context.last_good or context.diff.before).or_empty(file.path)
        trees = (side.tree for side in (good, file.old) if side.tree)
        known = {ast.dump(test) for tree in trees for test in conditions(tree)}
        functions = (node for nodes in change.new.functions.values() for node in nodes)
        if any(ast.dump(test) not in known for node in functions for test in conditions(node)):
            return True
    return False


def _invents(context: RunContext) -> bool:
    """Whether it uses a name or a literal that neither older tree has in that file."""
    for file, _ in product_changes(context):
        good = (context.last_good or context.diff.before).or_empty(file.path)
        known = {word for side in (good, file.old) for _, word in words(side)}
        if any(word not in known for _, word in words(file.new)):
            return True
    return False


def _needs_every_hunk(goal: Goal, context: RunContext) -> bool:
    """Whether the tests fail without each hunk. A needless one may undo what was meant."""
    rivals = list(_without_each_hunk(context))
    if not 1 < len(rivals) <= _MOST_HUNKS:
        return len(rivals) == 1
    runs = context.harness.run_all([context.harness.attempt(goal, one) for one in rivals])
    return all(goal.shortfall(run) for run in runs)


def _without_each_hunk(context: RunContext) -> Iterator[list[Change]]:
    for file, change in product_changes(context):
        others = [one for one in context.changes if one.path != file.path]
        for old, new in () if change.is_empty else file.hunks:
            text = "".join(file.old.lines[old.start - 1 : old.stop - 1])
            edit = file.new.replace_lines(new.start, new.stop - 1, text)
            yield [*others, Change(path=file.path, content=file.new.patched([edit]))]
