"""Judges each waiver by its retests. Prose is plain text, with `backticks` around code."""

from collections.abc import Collection, Iterator, Sequence

from bot.settings.sweep import SweepOptions
from fixers.frozen import Frozen
from fixers.wording import count, listing
from workers.retest.request import RetestStatus, Tally
from workers.waivers.inventory import Inventory
from workers.waivers.waiver import Waiver

_WHY: dict[RetestStatus, str] = {
    "fails": "It still fails {on}, in {failed} of {runs}: {detail}.",
    "flaky": "It is flaky {on}: {failed} of {runs} failed, a rate of {rate:.0%}, with {detail}.",
    "clashes": "It passes alone {on}, but beside other tests, {detail} failed.",
    "skipped": "It is skipped {on} even without the waiver, and a skip is no pass{because}.",
    "vanished": "It no longer exists: pytest finds no such test {on}.",
    "blocked": "It could not be tested {on}: {detail}",
    "too_slow": "It hangs {on}, or is too slow to be run often enough within the budget.",
    "untried": "The budget ran out before it was retested {on}.",
    "passes": "It passed {passed} of {runs} {on}.",
}
"""Where platforms differ, the first of these decides."""


class WaiverDecision(Frozen):
    waiver: Waiver
    commit: str
    """Where it was judged."""
    removed: bool = False
    finding: str
    notes: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()

    @property
    def why(self) -> str:
        return " ".join([self.finding, *self.notes])

    @property
    def telling(self) -> RetestStatus | None:
        """The finding that decided it; None if it was not run."""
        return _deciding(self.tallies).finding if self.tallies else None


def reason_not_to_run(waiver: Waiver, lacking: Sequence[str]) -> str | None:
    """`lacking` are the machines that it needs, and that are not there."""
    if not waiver.switches_off:
        return "It only sets a time limit, and switches nothing off."
    if lacking:
        return f"It must pass on {', '.join(lacking)}, and there is no runner of that platform."
    return None


def decide(
    waiver: Waiver,
    commit: str,
    inventory: Inventory,
    tallies: Sequence[Tally],
    relapsed: bool,
    options: SweepOptions,
) -> WaiverDecision:
    """`tallies` has one for each platform, or none if the waiver's files are gone."""
    selection, findings = inventory.selection(waiver), {tally.finding for tally in tallies}
    passes = findings == {"passes"}
    vanished = findings == {"vanished"} or not selection.tests
    if vanished and any(map(inventory.defines, selection.tests)):
        vanished = False
        finding = "pytest finds no such test: its parameters no longer exist, or it is deselected."
    elif selection.tests:
        finding = " ".join(map(_sentence, tallies if passes else [_deciding(tallies)]))
    else:
        finding = f"It no longer exists: there is no file for {listing(selection.missing)}."
    may_go = passes or (vanished and options.remove_vanished)
    removed = may_go and inventory.is_removable(waiver)
    notes = {
        "It is slow, so it got fewer runs.": passes and any(tally.slow for tally in tallies),
        "It was given back once and waived again, so it needs more passes.": relapsed,
        "Its mark shares a line with other code, so a person must take it out.": may_go != removed,
        "Delete the waiver, or correct its id.": vanished and not removed,
    }
    return WaiverDecision(
        waiver=waiver,
        commit=commit,
        removed=removed,
        finding=finding,
        notes=tuple(note for note, holds in notes.items() if holds),
        tallies=tuple(tallies),
    )


def with_siblings(
    decisions: Sequence[WaiverDecision], inventory: Inventory
) -> list[WaiverDecision]:
    """Adds a note to each removed waiver whose tests another line still waives."""
    gone = {decision.waiver for decision in decisions if decision.removed}
    return [
        decision.model_copy(
            update={"notes": (*decision.notes, *_siblings(decision, inventory, gone))}
        )
        for decision in decisions
    ]


def _siblings(
    decision: WaiverDecision, inventory: Inventory, gone: Collection[Waiver]
) -> Iterator[str]:
    waiver = decision.waiver
    others = inventory.overlapping(waiver) if decision.removed else ()
    for other in [other for other in others if other not in gone][:3]:
        place = f"Line {other.line}" + (f" of `{other.path}`" if other.path != waiver.path else "")
        verb = "may still waive" if inventory.is_partial(other) else "still waives"
        what = "the same test" if other.test == waiver.test else f"`{other.test}`"
        yield f"{place} {verb} {what}{f' on {other.platform}' if other.platform else ''}."


def _deciding(tallies: Sequence[Tally]) -> Tally:
    return min(tallies, key=lambda tally: list(_WHY).index(tally.finding))


def _sentence(tally: Tally) -> str:
    failed = tally.runs - tally.passed
    return _WHY[tally.finding].format(
        on=f"on {tally.platform}",
        runs=count(tally.runs, "run"),
        passed=tally.passed,
        failed=failed,
        rate=failed / max(tally.runs, 1),
        detail=tally.detail,
        because=f": {tally.detail}" if tally.detail else "",
    )
