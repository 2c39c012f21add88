"""The fixers that one repair may use."""

from fixers.errors import BadInput
from fixers.fixer import Fixer
from fixers.proposal import Kind
from fixers.registry import installed, is_built_in
from workers.repair.offer import AUTHORS
from workers.repair.plugins.parent import Plugin
from workers.repair.report import Rejection
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_SHARE_FOR_A_PLUGIN = 1 / 8


def load_fixers(goal: Goal | None, harness: Harness) -> tuple[list[Fixer], list[Rejection]]:
    """The fixers, and those that could not be loaded."""
    entries, wanted = installed(), harness.options.fixers
    if unknown := set(wanted or ()) - {entry.name for entry in entries}:
        raise BadInput(f"There is no fixer {min(unknown)!r}: `repair-bot fixers` lists them.")
    barred = set() if harness.host.model.url else {Kind.MODEL}
    if goal and goal.is_slow and not harness.options.guess_on_slow_tests:
        barred |= {Kind.GUESS, Kind.MODEL}
        harness.notes.append("No guesses were tried: the test is slow (`guess_on_slow_tests`).")

    fixers = []
    broken = []
    seconds = harness.budget.total * _SHARE_FOR_A_PLUGIN
    for entry in entries:
        if entry.name in AUTHORS or (wanted is not None and entry.name not in wanted):
            continue
        try:
            fixer: Fixer = entry.load()() if is_built_in(entry) else Plugin(entry, seconds)
        except Exception as error:
            broken.append(Rejection(fixer=entry.name, why=f"It could not be loaded: {error}"))
            continue
        if fixer.kind not in barred:
            fixers.append(fixer)
    return fixers, broken


def authors(goal: Goal | None, harness: Harness) -> list[str]:
    """Which of the operator's agent and the model this repair may ask."""
    options, host = harness.options, harness.host
    if goal and goal.is_slow and not options.guess_on_slow_tests:
        return []
    wanted = AUTHORS if options.fixers is None else options.fixers
    is_set = {"agent": host.agent.command, "model": host.model.url}
    return [name for name in AUTHORS if is_set[name] and name in wanted]
