"""Names the state that makes a test fail after others, and proves the fixture that restores it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fixers.node_ids import file_of
from fixers.proposal import Kind, Proposal
from fixers.wording import listing, quoted
from workers.history.culprit import find_culprit
from workers.repair.candidate import Candidate
from workers.repair.measure.clean_up import name_of, restoring
from workers.repair.report import Rejection
from workers.repair.reproduce.order import only_imported
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.state import RepairState
from workers.repair.stop import Rejected, Stop
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import Leak
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_MOST_POLLUTERS, _MOST_LEAKS = 5, 16
_MOST_NEIGHBOURS, _MOST_NAMED = 20, 2


class _Pollution(NamedTuple):
    text: str
    clean_up: ProvedPatch | None = None
    is_by_tests: bool = False
    """The tests' own code changed the state, so no patch to the product is called for."""


def stop_for_polluter(state: RepairState) -> None:
    if state.goal and state.goal.predecessors and not state.request.patch:
        text = "Looking for the state that is left behind"
        with suppress(OutOfTime), state.harness.stage("measure", text, share=0.7):
            ending, may_be_product = blame_polluter(state)
            # Unless a commit made the product leak, a patch would only bend it to the stale state.
            if not may_be_product or (
                ending.choices and not _has_regressed(state.goal, state.harness)
            ):
                raise ending


def _has_regressed(goal: Goal, harness: Harness) -> bool:
    culprit = find_culprit(goal, harness)
    if not (culprit and culprit.parent_passed and culprit.commit.parent):
        return False
    changed = harness.repository.changed_paths(culprit.commit.parent, culprit.commit.id)
    return any(path.endswith(".py") and not harness.source.is_test(path) for path in changed)


def blame_polluter(state: RepairState) -> tuple[Stop, bool]:
    """The ending, with the clean-up as a choice or as the patch; and whether to search on."""
    goal, harness = state.goal, state.harness
    assert goal
    found = _pollution(goal, state.search)
    # pytest-randomly would undo the order, and an id that names no test is an error outside.
    order = tuple(test.removesuffix(only_imported("")) for test in goal.selection)
    order = order if order == goal.selection else tuple(reversed(order))
    run = harness.run(harness.attempt(goal, tests=order, args=("-p", "no:randomly")))
    ending = Stop.flaky(goal, found.text, run.command)
    if found.clean_up and state.request.intent == "restore":
        state.proved = found.clean_up
        return ending, False
    ending.choices = (found.clean_up.choice("restore"),) if found.clean_up else ()
    return ending, not found.is_by_tests


def _pollution(goal: Goal, search: Search) -> _Pollution:
    harness = search.harness
    files = tuple(sorted({*map(file_of, goal.predecessors)} - {*map(file_of, goal.tests)}))
    only_import = replace(goal, predecessors=tuple(map(only_imported, files)))
    on_import = bool(files and goal.failures(harness.run(harness.attempt(only_import))))
    after = f"once pytest has imported {listing(files)}"
    after = after if on_import else f"after {listing(goal.predecessors)}"
    opening = f"The test passes alone, and fails {after}."
    if len(goal.predecessors) > _MOST_POLLUTERS:
        return _Pollution(opening)
    watched = files if on_import else goal.predecessors
    # An object that is made on first use exists already when the suite gets to these tests.
    wide = goal if on_import else _with_neighbours(goal, harness)
    leaks, alone = (_leaks(order, watched, harness) for order in (wide, goal))
    if not (leaks or alone):
        return _Pollution(f"{opening} No changed variable, file or module attribute was found.")
    for blamed, restored in _guesses(leaks, alone):
        cause = " ".join(_sentence(leak, harness) for leak in blamed[:_MOST_NAMED])
        states = listing(map(name_of, restored), 2)
        proposal = Proposal(
            fixer="clean-up",
            kind=Kind.SEED,
            title=f"Restore {states} after the test that changes it",
            root_cause=f"{cause} `{goal.failure.test}` then fails.",
            fix=f"A fixture restores {states} when that test ends.",
            edits=tuple(restoring(restored, harness.source)),
        )
        candidate = Candidate(harness.source).then(proposal) if proposal.edits else None
        if not (candidate and all(_cures(candidate, order, harness) for order in (goal, wide))):
            continue
        is_own = all(harness.source.is_test(path) for leak in blamed for path, _ in leak.lines)
        try:
            return _Pollution(f"{opening} {cause}", search.gate.prove(candidate, goal), is_own)
        except Rejected as why:
            search.rejected.append(Rejection(fixer="clean-up", why=str(why), diff=candidate.diff))
            return _Pollution(f"{opening} {cause}")
    seen = " ".join(_sentence(leak, harness) for leak in (leaks or alone)[:_MOST_NAMED])
    return _Pollution(f"{opening} {seen} No clean-up was proved, so the cause may be another.")


def _with_neighbours(goal: Goal, harness: Harness) -> Goal:
    """With the tests that precede the polluter in its file, if the failure shows then too."""
    first = goal.predecessors[0]
    in_file = harness.run(harness.trial(tests=(file_of(first),), collect_only=True)).collected
    before = in_file[: in_file.index(first)] if first in in_file else ()
    others = [test for test in before if test not in goal.selection][-_MOST_NEIGHBOURS:]
    wide = replace(goal, predecessors=(*others, *goal.predecessors))
    return wide if goal.failures(harness.run(harness.attempt(wide))) else goal


def _guesses(leaks: list[Leak], alone: list[Leak]) -> Iterator[tuple[list[Leak], list[Leak]]]:
    """What to blame, and what to restore for it: an object that holds leaks, each, and all."""
    for holder in alone:
        kind, module, path = holder.place
        held = [one for one in leaks if name_of(one).startswith(f"{name_of(holder)}.")]
        if held and kind == "attribute":
            yield held, [holder.model_copy(update={"place": ("object", module, path)})]
    for group in [*([leak] for leak in dict.fromkeys([*leaks, *alone])), leaks]:
        yield group, group


def _cures(candidate: Candidate, goal: Goal, harness: Harness) -> bool:
    """A fixture that kept the other test from running would cure this one too."""
    before, after = (harness.run(harness.attempt(goal, side)) for side in ((), candidate.changes))
    red = {failure.test for failure in before.failures}
    return not goal.shortfall(after) and red.issuperset(f.test for f in after.failures)


def _leaks(goal: Goal, watched: tuple[str, ...], harness: Harness) -> list[Leak]:
    """One run finds what changed, and a second follows that line by line."""
    leaks: list[Leak] = []
    for _ in range(2):
        asked = json.dumps({"tests": watched, "places": [leak.place for leak in leaks]})
        trial = harness.attempt(
            goal, args=("-p", f"{GUEST}.leaks"), env={"REPAIR_BOT_LEAKS": asked}
        )
        # What a test changed by itself is likelier than what the product keeps for its own use.
        found = sorted(harness.run(trial).leaks, key=lambda leak: len(leak.lines) or 1000)
        leaks = found[: _MOST_LEAKS if leaks else 10 * _MOST_LEAKS]
    return leaks


def _sentence(leak: Leak, harness: Harness) -> str:
    who = leak.test.rpartition("::")[2]
    what = f"`{who}` leaves `{name_of(leak)}` {'behind' if leak.is_new else 'changed'}"
    lines = [(path, line) for path, line in leak.lines if path in harness.source]
    own = [line for line in lines if harness.source.is_test(line[0])]
    places = [
        f"`{path}:{line}` ({quoted(''.join(harness.source[path].lines[line - 1 : line]).strip())})"
        for path, line in dict.fromkeys([*own[-1:], *lines[-1:]])
    ]
    return f"{what}, at {', through '.join(places)}." if places else f"{what}."
