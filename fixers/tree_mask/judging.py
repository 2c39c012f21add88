"""Scores one variant of a builder by the oracle, beside the code as it is."""

from typing import Any, NamedTuple

from fixers.analysis.tree_masks.inputs import SHAPES, Input
from fixers.analysis.tree_masks.masks import Fit, best_fits, flattened
from fixers.analysis.tree_masks.replay import are_right
from fixers.analysis.tree_masks.survey import RESULT, SeenMask, Snapshot

_NO_MASK = 999


class MaskScore(NamedTuple):
    """Lower is better."""

    misses: int = 0
    """The inputs for which the mask is not right."""
    errors: int = 0
    """Wrong cells, those outside the tree's block included."""
    foreign: int = 0
    """Changed cells that belong to no tree of the call, such as those of another slot."""
    strays: int = 0


class Judgement(NamedTuple):
    score: MaskScore
    is_fatal: bool
    outputs: Any = None
    runs_less: bool = False


def _outputs(outcome: Snapshot) -> dict[str, Any]:
    arrays = outcome.arrays.items()
    return {n: a.cells for n, a in arrays if n.startswith(RESULT) or outcome.is_given(n)}


def judged(
    seen: SeenMask, faulty: set[str], given: Input, before: Snapshot, after: Snapshot
) -> Judgement:
    """Every output must be what it was, or else a right mask. The `faulty` ones must be right."""
    if after.error:
        must_work = not before.error or given.label in SHAPES or "overflow" in after.error.lower()
        return Judgement(MaskScore(1, _NO_MASK), given.is_valid and must_work)
    old, new = _outputs(before), _outputs(after)
    names = [n for n in new if n in faulty or new[n] != old.get(n)]
    fits = {
        name: best_fits(after.arrays[name], given.trees, after.lengths)
        for name in names or {seen.name} & after.arrays.keys()
        if not (before.error and name in seen.reading.names)
    }
    if before.error:
        fits = {name: batch for name, batch in fits.items() if batch and batch[0].view.width}
    every = [fit for batch in fits.values() for fit in batch]
    errors = sum(fit.all_errors for fit in every)
    # Only a packed mask may have the wrong size, and still be compared.
    is_packed = bool(seen.fit and seen.fit.view.kind == "packed")
    both = [(flattened(old[n]), flattened(new[n]), fits[n]) for n in fits if n in old]
    is_resized = not is_packed and any(len(was) != len(now) for was, now, _ in both)
    # In an additive mask, a 1 neither opens nor closes a cell.
    is_mixed = any(1 in now and "-inf" in now for _, now, _ in both)
    if are_right([*fits.values()]) and old.keys() <= new.keys() and not (is_resized or is_mixed):
        foreign, strays = sum(_foreign(*one) for one in both), sum(fit.strays for fit in every)
        # A single node fits in too many places to tell variants apart.
        score = MaskScore(0, errors, foreign, strays) if len(given.trees[0]) > 1 else MaskScore()
        return Judgement(score, False, new, after.lines < before.lines)
    # A buffer may be too small for generated trees, and one word may be meant to be enough.
    size, is_larger = len(given.trees[0]), len(given.trees) > len(seen.reading.trees)
    is_beyond = (is_larger or size > len(seen.tree)) and not every
    is_beyond |= is_packed and len(seen.tree) < 31 < size
    is_fatal = given.is_valid and not is_beyond and (size > 2 or errors > 0)
    return Judgement(MaskScore(1, errors or _NO_MASK), is_fatal)


def _foreign(old: list[Any], new: list[Any], fits: list[Fit]) -> int:
    views = [fit.view for fit in fits]
    own = [range(v.start, v.start + len(v.rows) * (v.width // v.bits or 1)) for v in views]
    pairs = enumerate(zip(old, new, strict=False))
    return sum(a != b and not any(at in span for span in own) for at, (a, b) in pairs)
