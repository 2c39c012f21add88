"""The masks of a failing run, and whether a patch makes one that did not fit its tree fit."""

from collections.abc import Sequence
from typing import NamedTuple

from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.inputs import SHAPES, other_trees
from fixers.analysis.tree_masks.places import FunctionPlace, places_to_watch
from fixers.analysis.tree_masks.readings import MaskReading
from fixers.analysis.tree_masks.replay import ReplayTarget, are_right, fits_in, repeat
from fixers.analysis.tree_masks.survey import SeenMask, Snapshot, survey
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.calls import parameters


class MaskReplay(NamedTuple):
    """The names of the generated inputs, by outcome."""

    right: list[str]
    wrong: list[str]
    refused: list[str]
    """The function raised, as it does for a tree that its buffers cannot hold."""
    masks: frozenset[str] = frozenset()
    """The expressions that were compared."""


class FailingRun(NamedTuple):
    failure: Failure
    source: Source
    lab: RunsTests
    places: list[FunctionPlace]
    masks: list[SeenMask]

    @property
    def stale(self) -> list[SeenMask]:
        """The masks that fit an earlier tree."""
        return [seen for seen in self.masks if seen.earlier]

    @property
    def clearest_stale(self) -> SeenMask:
        """The last one that was returned: a stored mask may rightly lag until it is asked for."""
        masks = [
            seen for seen in self.stale if seen.earlier and seen.earlier.view.kind != "offsets"
        ]
        return max(reversed(masks or self.stale), key=lambda seen: seen.is_returned)

    @property
    def wrong(self) -> list[SeenMask]:
        """Where each faulty mask first had its final cells, then the masks of calls that raised."""
        finals = {(seen.array.identity, seen.reading.trees): seen for seen in self.masks}
        firsts: dict[object, SeenMask] = {}
        for seen in self.masks:
            key = (seen.array.identity, seen.reading.trees)
            if seen.array.cells == finals[key].array.cells and not self._is_a_step(seen):
                firsts.setdefault(key, seen)
        wrong = [
            seen for seen in firsts.values() if seen.fit and seen.fit.all_errors + seen.fit.strays
        ]
        wrong.sort(key=lambda seen: (seen.is_right, not seen.is_unmistakable))
        raised = [seen for seen in reversed(self.masks) if self.raised_at(seen.place)]
        return sorted(
            wrong + raised, key=lambda seen: seen.is_right and not self.raised_at(seen.place)
        )

    def _is_a_step(self, seen: SeenMask) -> bool:
        """Whether it is only a variable on the way to a right mask that the call returns."""
        returned = [m for m in self.masks if m.snapshot is seen.snapshot and m.is_returned]
        masks = [m.fit for m in returned if m.fit and m.fit.view.kind != "offsets"]
        return (
            not seen.is_returned
            and bool(masks)
            and not any(fit.all_errors + fit.strays for fit in masks)
        )

    def raised_at(self, place: FunctionPlace) -> int | None:
        """The line of this function at which the test's error came, if it did."""
        function = place.function(self.source)
        lines = (frame.line for frame in self.failure.frames if frame.path == place.path)
        return next((n for n in lines if function.lineno <= n <= (function.end_lineno or 0)), None)

    def recheck(
        self, edits: Sequence[Edit], misfit: SeenMask, target: ReplayTarget
    ) -> MaskReplay | None:
        """None unless `edits` make the mask fit, in the failing tests and on generated trees."""
        replayed = self.replay_with(edits, misfit, target)
        return replayed if replayed and _is_enough(replayed, misfit) else None

    def masks_with(self, edits: Sequence[Edit], misfit: SeenMask) -> list[SeenMask] | None:
        """The masks of the failing tests under `edits`; None unless these put `misfit` right."""
        passed, after = survey(self.lab, self.source, self.places, edits)
        same = [seen for seen in after if (seen.place, seen.name) == (misfit.place, misfit.name)]
        judged = same if misfit.is_returned or not misfit.earlier else same[-1:]
        if not all(seen.is_right for seen in judged) or not (judged or passed):
            return None
        # If the test still fails, the patch is progress only where another mask is still wrong.
        before = {(seen.place, seen.name) for seen in self.masks if not seen.is_right}
        left = before & {(seen.place, seen.name) for seen in after if not seen.is_right}
        return after if passed or left else None

    def replay_with(
        self, edits: Sequence[Edit], misfit: SeenMask, target: ReplayTarget
    ) -> MaskReplay | None:
        """How generated trees fare. None unless `edits` make the mask fit in the failing tests."""
        if (after := self.masks_with(edits, misfit)) is None:
            return None
        own = [seen for seen in after if seen.place == target.place]
        names = {seen.name for seen in own} - {seen.name for seen in own if not seen.is_right}
        names = {*names, *target.getters} - {target.subject}
        replayed = MaskReplay([], [], [], frozenset(names))
        if target.subject is None:
            return replayed

        reading, snapshot = misfit.reading, misfit.snapshot
        if misfit.earlier:
            given = tuple(parameters(target.place.function(self.source.after(edits))))
            reading, snapshot = (
                MaskReading((target.subject,), (misfit.tree,)),
                Snapshot(parameters=given),
            )
        inputs = list(other_trees(reading, snapshot))
        settings = {
            "CALL": snapshot.call,
            "GETTERS": target.getters,
            "KEEPS_STATE": bool(misfit.earlier),
        }
        repeats = repeat(self.lab, self.source, edits, target.place, inputs, **settings)
        for one, number in zip(inputs, repeats.rows[0], strict=False):
            outcome = repeats.outcomes[number]
            if are_right(fits := fits_in(outcome, one, names)):
                replayed.right.append(one.label)
            elif (
                one.is_valid
                and not outcome.forced
                and (fits or "overflow" in outcome.error.lower())
            ):
                replayed.wrong.append(one.label)
            elif outcome.error:
                replayed.refused.append(one.label)
        return replayed


def _is_enough(replayed: MaskReplay, misfit: SeenMask) -> bool:
    if misfit.earlier:
        # A refresh leaves the builder as it is, and that may have limits on the size.
        return not set(replayed.wrong) & set(SHAPES)
    # Only a stored buffer has a capacity: a packer that makes its own words must take any size.
    unbounded = (
        misfit.tree.form == "closure" and not misfit.array.owner and "32 nodes" in replayed.right
    )
    return not replayed.wrong and not (unbounded and "65 nodes" in replayed.refused)


def failing_run(failure: Failure, source: Source, lab: RunsTests) -> FailingRun | None:
    """Runs the failing tests once with probes. None if no tree's mask is involved."""
    if not (places := places_to_watch(failure, source)):
        return None
    _, masks = survey(lab, source, places)
    if not any(seen.is_credible(source) for seen in masks):
        return None
    return FailingRun(failure, source, lab, places, masks)
