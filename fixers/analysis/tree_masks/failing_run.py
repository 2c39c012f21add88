"""The masks of a failing run, and whether a patch makes one that did not fit its tree fit."""

from collections.abc import Sequence
from typing import NamedTuple

from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.places import (
    FunctionPlace,
    names_trees_and_masks,
    places_to_watch,
    shifts_in,
)
from fixers.analysis.tree_masks.replay import MaskReplay, ReplayTarget, replay
from fixers.analysis.tree_masks.survey import SeenMask, survey
from fixers.analysis.tree_masks.trees import SHAPES
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source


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
        """The masks with wrong cells, then what a packer had at hand when it raised."""
        wrong = [seen for seen in self.masks if seen.fit and not seen.is_right]
        return wrong + [seen for seen in self.masks if self._raised_in_packer(seen.place)]

    def _raised_in_packer(self, place: FunctionPlace) -> bool:
        function = place.function(self.source)
        lines = (frame.line for frame in self.failure.frames if frame.path == place.path)
        raised = any(function.lineno <= line <= (function.end_lineno or 0) for line in lines)
        return raised and bool(shifts_in(function))

    def recheck(
        self, edits: Sequence[Edit], misfit: SeenMask, target: ReplayTarget
    ) -> MaskReplay | None:
        """None unless `edits` make the mask fit, in the failing tests and on generated trees."""
        replayed = self.replay_with(edits, misfit, target)
        return replayed if replayed and _is_enough(replayed, misfit) else None

    def replay_with(
        self, edits: Sequence[Edit], misfit: SeenMask, target: ReplayTarget
    ) -> MaskReplay | None:
        """How generated trees fare. None unless `edits` make the mask fit in the failing tests."""
        passed, after = survey(self.lab, self.source, self.places, edits)
        same = [seen for seen in after if (seen.place, seen.name) == (misfit.place, misfit.name)]
        judged = same if misfit.is_returned or not misfit.earlier else same[-1:]
        if not all(seen.is_right for seen in judged) or not (judged or passed):
            return None
        # If the test still fails, the patch is progress only where another mask is still wrong.
        if not passed and all(seen.is_right for seen in after):
            return None
        own = [seen for seen in after if seen.place == target.place]
        names = {seen.name for seen in own} - {seen.name for seen in own if not seen.is_right}
        names = {*names, *target.getters} - {target.subject}
        replayed = replay(self.lab, self.source, edits, target, misfit.tree, names)
        return replayed._replace(seen_right=bool(judged) or _is_rebuilt(misfit, after))


def _is_rebuilt(misfit: SeenMask, after: list[SeenMask]) -> bool:
    """Whether a stale mask, which the patch drops, is built again elsewhere for the same tree."""
    fits = (seen.fit for seen in after if seen.is_right and seen.tree == misfit.tree)
    return any(fit and misfit.earlier and fit.view.kind == misfit.earlier.view.kind for fit in fits)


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
    named = names_trees_and_masks(failure, source)
    _, masks = survey(lab, source, places, quick=not named)
    if not any(seen.is_credible(source) if named else seen.is_unmistakable for seen in masks):
        return None
    return FailingRun(failure, source, lab, places, masks)
