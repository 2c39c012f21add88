"""Proves of anyone's patch that it makes a mask fit its tree, or that it does not."""

from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.failing_run import FailingRun, failing_run
from fixers.analysis.tree_masks.inputs import SHAPES
from fixers.analysis.tree_masks.places import FunctionPlace
from fixers.analysis.tree_masks.replay import ReplayTarget, setter_subject
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.analysis.tree_masks.trees import DraftTree
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.calls import parameters
from fixers.syntax.classes import is_property

_MOST_MISFITS = 4


class MaskProof(NamedTuple):
    sentence: str
    place: FunctionPlace
    """The function that was called with generated trees."""
    masks: frozenset[str]
    """The expressions there that were compared with the oracle."""
    was_stale: bool


def prove_mask(before: Source, after: Source, failure: Failure, lab: RunsTests) -> MaskProof | None:
    """Set if a mask that did not fit its tree in the failing run fits in `after`.

    `lab` runs `before`, and `failure` comes from a traced run. Only changes to the product's
    Python files are applied, so a patch cannot pass by giving the test another tree. The mask must
    also be right on generated trees. Whether the tests pass is for the caller to check.
    """
    for misfit, target, run, edits in _changed_masks(before, after, failure, lab):
        replayed = run.recheck(edits, misfit, target)
        if replayed and replayed.right and not replayed.wrong:
            sentence = (
                f"The mask in `{target.place.name}` now equals the ancestor closure of the test's "
                f"tree and of generated trees: {', '.join(replayed.right)}."
            )
            return MaskProof(sentence, target.place, replayed.masks, bool(misfit.earlier))
    return None


def disprove_mask(
    before: Source, after: Source, failure: Failure, lab: RunsTests
) -> tuple[FunctionPlace, str] | None:
    """A builder that is now right for the test's tree, and wrong for another of the same size."""
    for misfit, target, run, edits in _changed_masks(before, after, failure, lab):
        replayed = None if misfit.earlier else run.replay_with(edits, misfit, target)
        # Where some generated trees fit, they are written as the builder expects.
        if replayed and replayed.right and (shapes := [s for s in replayed.wrong if s in SHAPES]):
            return target.place, (
                f"The mask in `{target.place.name}` now fits the test's tree, but is not the "
                f"ancestor closure of another of that size: {shapes[0]}."
            )
    return None


def _changed_masks(
    before: Source, after: Source, failure: Failure, lab: RunsTests
) -> Iterator[tuple[SeenMask, ReplayTarget, FailingRun, list[Edit]]]:
    paths = _product_files(before)
    if paths != _product_files(after) or not (run := failing_run(failure, before, lab)):
        return
    changed = [path for path in paths if before.read(path) != after.read(path)]
    edits = [edit for path in changed for edit in before[path].edits_to(after[path].text)]
    for misfit, target in list(_misfits(run, after))[:_MOST_MISFITS] if edits else ():
        if _branches(misfit.tree) or (misfit.earlier and _branches(misfit.earlier.tree)):
            yield misfit, target, run, edits


def _branches(tree: DraftTree) -> bool:
    """A padding mask or a causal one reads as a chain's closure, and its lengths as depths."""
    return max(tree.depths, default=0) < len(tree) - 1


def _product_files(source: Source) -> list[str]:
    return sorted(
        path for path in source.paths if path.endswith(".py") and not source.is_test(path)
    )


def _misfits(run: FailingRun, after: Source) -> Iterator[tuple[SeenMask, ReplayTarget]]:
    """Each mask that the patch may have put right, with the function to replay for it."""
    kept = [place for place in run.places if place.is_in(after)]
    changed = [place for place in kept if place.code(run.source) != place.code(after)]
    stale = run.clearest_stale if run.stale else None
    if stale and stale.place in kept and stale.is_credible(run.source):
        yield stale, _refresh_target(stale, changed, after)
    wrong = (seen for seen in run.wrong if seen.place in kept and seen.is_credible(run.source))
    firsts: dict[ReplayTarget, SeenMask] = {}
    for seen in sorted(wrong, key=lambda seen: seen.place not in changed):
        firsts.setdefault(ReplayTarget(seen.place, seen.tree_name), seen)
    yield from ((seen, target) for target, seen in firsts.items())


def _refresh_target(stale: SeenMask, changed: list[FunctionPlace], after: Source) -> ReplayTarget:
    """The changed method that sets the tree, or else the changed function that caches the mask."""
    function, getters = stale.place.function(after), list[str]()
    if stale.is_returned and list(parameters(function)) == ["self"]:
        getters.append(f"self.{function.name}" + ("" if is_property(function) else "()"))
    tree = f"self.{stale.tree_name.rpartition('.')[2]}"
    for place in changed:
        is_constructor = place.name.endswith("init__")
        if not is_constructor and (subject := setter_subject(place.function(after), tree)):
            return ReplayTarget(place, subject, tuple(getters))
    subject = stale.tree_name if stale.place in changed else None
    # A method that edits its own tree in place would edit a generated one too.
    edits_tree = subject and "." in subject and not stale.is_returned
    return ReplayTarget(stale.place, None if edits_tree else subject)
