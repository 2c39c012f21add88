"""Names the state that makes a test fail after others, and proves the fixture that restores it."""

import json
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
            culprit = find_culprit(state.goal, state.harness) if may_be_product else None
            if not (culprit and culprit.parent_passed) and (ending.choices or not may_be_product):
                raise ending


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
        state.passed = found.clean_up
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
    leaks = _leaks(goal, files if on_import else goal.predecessors, harness)
    if not leaks:
        return _Pollution(f"{opening} No changed variable, file or module attribute was found.")
    red = {failure.test for failure in harness.run(harness.attempt(goal)).failures}
    for group in [*([leak] for leak in leaks), *[leaks] * (len(leaks) > 1)]:
        cause = " ".join(_sentence(leak, harness) for leak in group[:3])
        if not (edits := restoring(group, harness.source)):
            continue
        states = listing(map(name_of, group), 2)
        proposal = Proposal(
            fixer="clean-up",
            kind=Kind.SEED,
            title=f"Restore {states} after the test that changes it",
            root_cause=f"{cause} `{goal.failure.test}` then fails.",
            fix=f"A fixture restores {states} when that test ends.",
            edits=tuple(edits),
        )
        candidate = Candidate(harness.source).then(proposal)
        run = harness.run(harness.attempt(goal, candidate.changes))
        # A fixture that keeps the other test from running would cure this one too.
        if goal.shortfall(run) or not red.issuperset(failure.test for failure in run.failures):
            continue
        is_own = all(harness.source.is_test(path) for leak in group for path, _ in leak.lines)
        try:
            return _Pollution(f"{opening} {cause}", search.gate.prove(candidate, goal), is_own)
        except Rejected as why:
            search.rejected.append(Rejection(fixer="clean-up", why=str(why), diff=candidate.diff))
            return _Pollution(f"{opening} {cause}")
    seen = " ".join(_sentence(leak, harness) for leak in leaks[:3])
    text = f"{opening} No clean-up was proved, so the cause may be another than this: {seen}"
    return _Pollution(text)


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
