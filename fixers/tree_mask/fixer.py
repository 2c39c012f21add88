"""Finds the mask that does not fit its tree, and proposes the first repair that makes it fit."""

from collections.abc import Iterator
from itertools import islice

from fixers.analysis.tree_masks.failing_run import FailingRun, MaskReplay, failing_run
from fixers.analysis.tree_masks.places import FunctionPlace
from fixers.analysis.tree_masks.replay import ReplayTarget
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.words import title
from fixers.tree_mask.cells import aligned, authors, blamed_lines, symptom
from fixers.tree_mask.drawing import drawing
from fixers.tree_mask.force import force_patches
from fixers.tree_mask.keys import key_patches
from fixers.tree_mask.orphans import without_orphans
from fixers.tree_mask.rewrite import MaskPatch
from fixers.tree_mask.search import BuilderSearch, Mending
from fixers.tree_mask.stale import refresh_patches
from fixers.wording import count, listing

_MOST_REFRESHES, _MOST_BUILDERS = 16, 3
_NO_REPEAT = "No edit was tried, as the call could not be repeated with other trees."
_RIVALS = "Several edits fit the oracle and cure the test, but behave differently."
_ONLY_PADDING = "The tree's own cells were right: only the test says what lies around them."


class TreeMask:
    """Refreshes or repairs an attention mask that is not its draft tree's ancestor closure."""

    name = "tree-mask"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or not (run := failing_run(problem, source, lab)):
            return
        for patch in islice(_refreshes(run), _MOST_REFRESHES):
            seen = run.clearest_stale
            if checked := run.recheck(patch.edits, seen, patch.target):
                yield self._proposal(
                    patch, f"{patch.cause}. {symptom(source, seen)}", seen, checked
                )
                return
        firsts: dict[FunctionPlace, SeenMask] = {}
        for seen in (seen for seen in run.wrong if seen.is_credible(source)):
            firsts.setdefault(seen.place, seen)
        reasons = []
        for seen in islice(firsts.values(), _MOST_BUILDERS):
            search = BuilderSearch(run, seen)
            if found := search.best(blamed_lines(seen, search.variants.watched.writers)):
                yield self._mending(run, seen, search, found)
                return
            if _is_faulty(run, seen) and seen.is_unmistakable and not seen.earlier:
                tried = count(search.tried, "edit")
                ending = f"None of {tried} there both fits generated trees and cures the test."
                ending = _RIVALS if search.has_rivals else ending if search.tried else _NO_REPEAT
                reasons.append(f"{_cause(run, seen, search)} {ending}")
        if reason := next(iter(reasons), None) or _why_not(run):
            lab.decline(reason)

    def _mending(
        self, run: FailingRun, seen: SeenMask, search: BuilderSearch, found: Mending
    ) -> Proposal:
        is_faulty, seen = _is_faulty(run, seen), aligned(seen, found.mask)._replace(earlier=None)
        lines = listing(f"{e.path}:{run.source[e.path].line_of(e.start)}" for e in found.edits)
        fix = f"Edit {lines}. Of {count(search.tried, 'small edit')}, none fits the oracle better."
        if found.is_rebuilt:
            fix = "Open each node's own cell and those of all its ancestors, and no other."
        name = f"Make the mask of {seen.place.function(run.source).name} follow the tree"
        edits = without_orphans(run.source, found.edits)
        patch = MaskPatch(name, "", fix, edits, ReplayTarget(seen.place, None))
        proposal = self._proposal(patch, _cause(run, seen, search), seen, found.replay)
        return proposal if is_faulty else proposal.model_copy(update={"doubts": (_ONLY_PADDING,)})

    def _proposal(
        self, patch: MaskPatch, cause: str, seen: SeenMask, checked: MaskReplay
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
            notes.append(
                f"Not checked, as the code does not take them: {', '.join(checked.refused)}."
            )
        if checked.wrong:
            doubts.append(
                f"The mask still differs from the closure for: {', '.join(checked.wrong)}."
            )
        return Proposal(
            fixer=self.name,
            title=title(patch.title, "Make the attention mask follow the tree"),
            root_cause=cause,
            fix=patch.fix,
            edits=tuple(patch.edits),
            doubts=tuple(doubts),
            notes=tuple(notes),
            exhibits=() if seen.is_right else (drawing(seen),),
        )


def _refreshes(run: FailingRun) -> Iterator[MaskPatch]:
    """For a stale mask, the smallest kinds of patch first."""
    tried = set()
    for patches in (refresh_patches, force_patches, key_patches) if run.stale else ():
        for patch in patches(run):
            if tuple(patch.edits) not in tried and _applies(run.source, patch):
                tried.add(tuple(patch.edits))
                yield patch


def _applies(source: Source, patch: MaskPatch) -> bool:
    try:
        patched = source.after(patch.edits)
    except ValueError:
        return False
    return all(patched[edit.path].tree for edit in patch.edits)


def _is_faulty(run: FailingRun, seen: SeenMask) -> bool:
    return bool(run.raised_at(seen.place) or (seen.fit and seen.fit.all_errors))


def _cause(run: FailingRun, seen: SeenMask, search: BuilderSearch) -> str:
    line = run.raised_at(seen.place)
    raised = f" The call raises at `{seen.place.path}:{line}`." if line else ""
    return symptom(run.source, seen) + authors(seen, search.variants.watched.writers) + raised


def _why_not(run: FailingRun) -> str | None:
    masks = [seen for seen in run.masks if seen.is_unmistakable]
    if stale := next((seen for seen in reversed(masks) if seen.earlier), None):
        return f"{symptom(run.source, stale)} No refresh that was tried cured the test."
    if not masks or not all(seen.is_right for seen in masks):
        return None
    paths = ", ".join(dict.fromkeys(seen.place.path for seen in masks))
    return f"Every mask seen in {paths} fits its tree, and a test's expectations are left alone."
