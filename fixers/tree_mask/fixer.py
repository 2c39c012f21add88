"""Finds the mask that does not fit its tree, and proposes the first repair that makes it fit."""

from collections.abc import Iterator
from itertools import islice

from fixers.analysis.tree_masks.replay import Replay, replay
from fixers.analysis.tree_masks.survey import (
    RESULT,
    Place,
    Sighting,
    is_credible,
    places_to_watch,
    speaks_of_trees,
    survey,
)
from fixers.analysis.tree_masks.trees import SHAPES
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.tree_mask.drawing import drawing
from fixers.tree_mask.force import forcing
from fixers.tree_mask.keys import keying
from fixers.tree_mask.packing import shifts_in
from fixers.tree_mask.rewrite import Mend
from fixers.tree_mask.stale import refreshing
from fixers.tree_mask.wrong import rebuilding

_MOST_MENDS = 24


class TreeMask:
    """Refreshes or rebuilds an attention mask that is not its draft tree's ancestor closure."""

    name = "tree-mask"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or not (places := places_to_watch(problem, source)):
            return
        named = speaks_of_trees(problem, source)
        _, sightings = survey(lab, source, places, glance=not named)
        credible = [each for each in sightings if is_credible(each, source)]
        if not any(named or each.is_unmistakable for each in credible):
            return
        tried = set()
        for mend, sighting in islice(_mends(sightings, problem, source, places), _MOST_MENDS):
            if tuple(mend.edits) not in tried and _applies(source, mend):
                tried.add(tuple(mend.edits))
                if checked := _checked(lab, source, places, mend, sighting):
                    yield self._proposal(source, mend, sighting, checked)
                    return
        if any(each.is_unmistakable for each in credible):
            lab.decline(_why_not(source, credible))

    def _proposal(
        self, source: Source, mend: Mend, sighting: Sighting, checked: Replay
    ) -> Proposal:
        notes = ["With the patch, the mask in the failing test equals the ancestor closure."]
        doubts = []
        if checked.right:
            notes.append(f"It does on generated trees too: {', '.join(checked.right)}.")
        elif sighting.earlier:
            notes.append(
                "The builder is unchanged. The mended function could not be given generated trees."
            )
        else:
            doubts.append(
                "The builder could not be given generated trees: only the tests' are checked."
            )
        if checked.refused and checked.right:
            notes.append(f"Not checked, as the code raises for them: {', '.join(checked.refused)}.")
        if checked.wrong:
            doubts.append(
                f"The mask still differs from the closure for: {', '.join(checked.wrong)}."
            )
        return Proposal(
            fixer=self.name,
            title=mend.title
            if len(mend.title) <= 70
            else "Make the attention mask follow the tree",
            root_cause=f"{mend.cause}. {_symptom(source, sighting)}",
            fix=mend.fix,
            edits=tuple(mend.edits),
            doubts=tuple(doubts),
            notes=tuple(notes),
            exhibits=() if sighting.is_right else (drawing(sighting),),
        )


def _mends(
    sightings: list[Sighting], failure: Failure, source: Source, places: list[Place]
) -> Iterator[tuple[Mend, Sighting]]:
    """Each repair with the mask that it must put right, the smallest kinds first."""
    if stale := [each for each in sightings if each.earlier]:
        # A kept mask may lag until it is asked for; one that is handed out may not.
        masks = [each for each in stale if each.earlier and each.earlier.view.kind != "offsets"]
        witness = max(reversed(masks or stale), key=lambda each: each.is_returned)
        for mends in (
            refreshing(stale, failure, source, places),
            forcing(stale, source, places, failure),
            keying(stale, source),
        ):
            yield from ((mend, witness) for mend in mends)
    wrong = [each for each in sightings if each.fit and not each.is_right]
    # A packer that raised has left no mask to compare.
    lines = {(frame.path, frame.line) for frame in failure.frames}
    wrong += [
        each
        for each in sightings
        if shifts_in(node := each.place.function(source))
        and any(
            (each.place.path, n) in lines for n in range(node.lineno, (node.end_lineno or 0) + 1)
        )
    ]
    yield from rebuilding(wrong, source)


def _applies(source: Source, mend: Mend) -> bool:
    try:
        patched = source.after(mend.edits)
    except ValueError:
        return False
    return all(patched[edit.path].tree for edit in mend.edits)


def _checked(
    lab: Lab, source: Source, places: list[Place], mend: Mend, witness: Sighting
) -> Replay | None:
    """None unless the mend makes the mask fit, in the failing tests and on generated trees."""
    passed, after = survey(lab, source, places, mend.edits)
    same = [each for each in after if (each.place, each.name) == (witness.place, witness.name)]
    judged = same if witness.is_returned or not witness.earlier else same[-1:]
    if not all(each.is_right for each in judged) or not (judged or passed):
        return None
    # A mask that fits in a test that still fails is a step only if another mask is still wrong.
    if not passed and all(each.is_right for each in after):
        return None
    own = [each for each in after if each.place == mend.place]
    names = {each.name for each in own} - {each.name for each in own if not each.is_right}
    checked = replay(
        lab,
        source,
        mend.edits,
        mend.place,
        mend.subject,
        mend.getters,
        witness,
        {*names, *mend.getters} - {mend.subject},
    )
    return checked if _is_enough(checked, witness) else None


def _is_enough(checked: Replay, witness: Sighting) -> bool:
    if witness.earlier:
        # A refresh leaves the builder as it is, and that may have limits on the size.
        return not set(checked.wrong) & set(SHAPES)
    # Only a kept buffer has a capacity: a packer that makes its own words must take any size.
    unbounded = (
        witness.tree.form == "closure" and not witness.array.owner and "32 nodes" in checked.right
    )
    return not checked.wrong and not (unbounded and "65 nodes" in checked.refused)


def _symptom(source: Source, sighting: Sighting) -> str:
    function = sighting.place.function(source)
    what = (
        f"The mask that `{function.name}` returns"
        if sighting.name.startswith(RESULT)
        else f"In `{function.name}`, `{sighting.name}`"
    )
    where = f"({sighting.place.path}:{function.lineno})"
    tree = f"`{sighting.tree_name}` ({len(sighting.tree)} nodes)"
    if sighting.earlier:
        return f"{what} {where} fits an earlier tree, not {tree}."
    if not sighting.fit or sighting.is_right:
        return f"`{function.name}` {where} raises for {tree}."
    cells = f"{sighting.fit.errors} of its cells"
    return f"{what} {where} differs from the ancestor closure of {tree} in {cells}."


def _why_not(source: Source, sightings: list[Sighting]) -> str:
    misfit = next((each for each in sightings if not each.is_right), None)
    if misfit:
        return f"{_symptom(source, misfit)} No refresh or rebuild that was tried cured the test."
    paths = ", ".join(dict.fromkeys(each.place.path for each in sightings))
    return f"Every mask seen in {paths} fits its tree, and a test's expectations are left alone."
