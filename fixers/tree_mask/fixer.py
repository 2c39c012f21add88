"""Finds the mask that does not fit its tree, and proposes the first repair that makes it fit."""

from collections.abc import Iterator
from itertools import islice

from fixers.analysis.tree_masks.failing_run import FailingRun, failing_run
from fixers.analysis.tree_masks.replay import MaskReplay
from fixers.analysis.tree_masks.survey import RESULT, SeenMask
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.words import title
from fixers.tree_mask.builders import builder_patches
from fixers.tree_mask.drawing import drawing
from fixers.tree_mask.force import force_patches
from fixers.tree_mask.keys import key_patches
from fixers.tree_mask.rewrite import MaskPatch
from fixers.tree_mask.stale import refresh_patches

_MOST_PATCHES = 24


class TreeMask:
    """Refreshes or rebuilds an attention mask that is not its draft tree's ancestor closure."""

    name = "tree-mask"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or not (run := failing_run(problem, source, lab)):
            return
        tried = set()
        for patch, seen in islice(_patches(run), _MOST_PATCHES):
            if tuple(patch.edits) not in tried and _applies(source, patch):
                tried.add(tuple(patch.edits))
                if checked := run.recheck(patch.edits, seen, patch.target):
                    yield self._proposal(source, patch, seen, checked)
                    return
        if any(seen.is_unmistakable for seen in run.masks):
            lab.decline(_why_not(source, [seen for seen in run.masks if seen.is_credible(source)]))

    def _proposal(
        self, source: Source, patch: MaskPatch, seen: SeenMask, checked: MaskReplay
    ) -> Proposal:
        notes = ["With the patch, the mask in the failing test equals the ancestor closure."]
        doubts = []
        if checked.right:
            notes.append(f"It does on generated trees too: {', '.join(checked.right)}.")
        elif seen.earlier:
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
            title=title(patch.title, "Make the attention mask follow the tree"),
            root_cause=f"{patch.cause}. {_symptom(source, seen)}",
            fix=patch.fix,
            edits=tuple(patch.edits),
            doubts=tuple(doubts),
            notes=tuple(notes),
            exhibits=() if seen.is_right else (drawing(seen),),
        )


def _patches(run: FailingRun) -> Iterator[tuple[MaskPatch, SeenMask]]:
    """Each candidate patch with the mask that it must put right, the smallest kinds first."""
    if run.stale:
        for patches in (refresh_patches, force_patches, key_patches):
            yield from ((patch, run.clearest_stale) for patch in patches(run))
    yield from builder_patches(run.wrong, run.source)


def _applies(source: Source, patch: MaskPatch) -> bool:
    try:
        patched = source.after(patch.edits)
    except ValueError:
        return False
    return all(patched[edit.path].tree for edit in patch.edits)


def _symptom(source: Source, seen: SeenMask) -> str:
    function = seen.place.function(source)
    what = (
        f"The mask that `{function.name}` returns"
        if seen.name.startswith(RESULT)
        else f"In `{function.name}`, `{seen.name}`"
    )
    where = f"({seen.place.path}:{function.lineno})"
    tree = f"`{seen.tree_name}` ({len(seen.tree)} nodes)"
    if seen.earlier:
        return f"{what} {where} fits an earlier tree, not {tree}."
    if not seen.fit or seen.is_right:
        return f"`{function.name}` {where} raises for {tree}."
    cells = f"{seen.fit.errors} of its cells"
    return f"{what} {where} differs from the ancestor closure of {tree} in {cells}."


def _why_not(source: Source, masks: list[SeenMask]) -> str:
    misfit = next((each for each in masks if not each.is_right), None)
    if misfit:
        return f"{_symptom(source, misfit)} No refresh or rebuild that was tried cured the test."
    paths = ", ".join(dict.fromkeys(each.place.path for each in masks))
    return f"Every mask seen in {paths} fits its tree, and a test's expectations are left alone."
