"""Finds the trees and masks of a run, and the masks that do not fit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.masks import Fit, best_fits, views_of
from fixers.analysis.tree_masks.places import FunctionPlace, has_tree_or_mask_words
from fixers.analysis.tree_masks.readings import Array, MaskReading, readings_in
from fixers.analysis.tree_masks.trees import DraftTree, from_closure
from fixers.frozen import Frozen
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.values import probe_code

RESULT = "<result>"


class Snapshot(Frozen):
    """The values of one call, by dotted path, as it ended."""

    arrays: dict[str, Array] = {}
    parameters: tuple[str, ...] = ()
    time: int = 0
    call: int = 1
    error: str = ""
    lines: int = 0
    """How many different lines a repeated call ran."""
    forced: bool = False
    """A generated tree was set on an object, whose other fields may not have followed."""

    def is_given(self, name: str) -> bool:
        return name.partition(".")[0] in self.parameters

    @property
    def lengths(self) -> list[list[int]]:
        """The numbers that may be the lengths of prefixes."""
        given = (array.cells for name, array in self.arrays.items() if self.is_given(name))
        values = (cells if isinstance(cells, list) else [cells] for cells in given)
        return [v for v in values if len(v) <= 16 and all(type(n) is int and n >= 0 for n in v)]


class SeenMask(NamedTuple):
    """A mask and its tree, as they were when a function ended."""

    place: FunctionPlace
    snapshot: Snapshot
    name: str
    reading: MaskReading
    tree: DraftTree
    """Of a batch, the one that fits worst."""
    fit: Fit | None
    """None where the mask has the size of another tree."""
    earlier: Fit | None = None
    """Set for a stale mask: its fit to a tree that was seen before."""

    @property
    def array(self) -> Array:
        return self.snapshot.arrays[self.name]

    @property
    def tree_name(self) -> str:
        return self.reading.names[0]

    @property
    def tree_array(self) -> Array:
        return self.snapshot.arrays[self.tree_name]

    @property
    def is_right(self) -> bool:
        return self.fit is not None and not self.fit.errors

    @property
    def is_returned(self) -> bool:
        return self.name.startswith(RESULT)

    @property
    def is_unmistakable(self) -> bool:
        """Whether its cells alone show a tree's mask.

        Any list of small numbers may pass for offsets, or for a tree whose root is marked 0,
        and any causal triangle for the closure of a chain.
        """
        fit = self.earlier or self.fit
        if not fit or fit.view.kind == "offsets" or not self.tree.is_certain or len(fit.tree) < 3:
            return False
        if self.tree.form == "closure" and max(self.tree.depths) == len(self.tree) - 1:
            return False
        # Even a faulty mask has a trait of a right one: its diagonal, or its ancestors.
        pairs = list(enumerate(zip(fit.rows, fit.tree.closure, strict=True)))[:32]

        own = fit.diagonal * (fit.view.kind != "inverted")
        inherited = sum(row | 1 << node == wanted for node, (row, wanted) in pairs)
        return max(own, inherited) >= max(3, len(pairs) - 1) or 5 * fit.errors <= len(pairs) ** 2

    def is_credible(self, source: Source) -> bool:
        """Whether it may be called a mask, and is no tensor's shape or other list of numbers."""
        if len(self.tree) < 2 and not self.earlier:
            return False  # Any list of one None reads as such a tree.
        fit = self.earlier or self.fit
        is_a_tree = self.tree.is_certain or self.snapshot.is_given(self.tree_name)
        is_likely = fit and fit.view.width and is_a_tree and len(fit.tree) > 2
        is_possible = self.tree.is_certain or (fit and fit.view.width)
        return bool(is_likely or (is_possible and has_tree_or_mask_words(self.place, source)))


def survey(
    lab: RunsTests, source: Source, places: list[FunctionPlace], edits: Sequence[Edit] = ()
) -> tuple[bool, list[SeenMask]]:
    """Whether the failing tests pass under `edits`, and the masks that they met, in order."""
    code, patched = probe_code(__package__, "survey"), source.after(edits)
    places = [place for place in places if place.is_in(patched)]
    findings = lab.trial(edits, probes=[place.probe(patched, code, "return") for place in places])
    seen = [o for o in findings.observations if not o.error]
    snapshots = [(places[o.probe], Snapshot.model_validate(o.value)) for o in seen]
    history: dict[DraftTree, None] = {}
    masks: list[SeenMask] = []
    known = set()
    for place, snapshot in sorted(snapshots, key=lambda pair: pair[1].time):
        # Each layer of a model may see the same values.
        key = (place, len(history), str([a.cells for a in snapshot.arrays.values()]))
        if key not in known:
            known.add(key)
            readings = readings_in(snapshot.arrays)
            masks += _masks_in(place, snapshot, readings, list(history)[-12:])
            history |= dict.fromkeys(
                t for one in readings for t in one.trees if t.form != "selection"
            )
    return findings.passed, masks


def _masks_in(
    place: FunctionPlace, snapshot: Snapshot, readings: list[MaskReading], history: list[DraftTree]
) -> Iterator[SeenMask]:
    trees = {one.names[-1] for one in readings if one.trees[0].is_certain}
    if not trees:
        readings = [*readings, *_closures(snapshot)]
    for name, array in snapshot.arrays.items():
        if name in trees or not isinstance(array.cells, list):
            continue
        owner = name.rpartition(".")[0].removeprefix(RESULT)
        own = [one for one in readings if owner and one.names[0].startswith(f"{owner}.")]
        options = []
        for reading in (one for one in own or readings if name not in one.names):
            fits = best_fits(array, reading.trees, snapshot.lengths)
            pairs = list(zip(reading.trees, fits, strict=False))
            worst = max(pairs, key=lambda p: (p[1].errors, p[1].all_errors), default=None)
            options.append(
                SeenMask(place, snapshot, name, reading, *worst or (reading.trees[0], None))
            )
        if not options:
            continue
        options = [one for one in options if not any(_is_miscopied(one, o) for o in options)]
        # Of several spellings of the tree, the last to be defined has the project's node order.
        seen = max(reversed(options), key=_preference)
        if _is_outgrown(seen, history):
            seen = seen._replace(fit=None)
        if not seen.is_right:
            past = (
                f
                for tree in reversed(history)
                if len(tree) > 1
                for f in best_fits(array, [tree], [])
            )
            slot = seen.fit.view.slot if len(seen.reading.trees) > 1 and seen.fit else None
            right = (f for f in past if not f.errors and (slot is None or _fits_slot(seen, f.tree)))
            seen = seen._replace(earlier=next(right, None))
        if seen.fit or seen.earlier:
            yield seen


def _is_miscopied(local: SeenMask, given: SeenMask) -> bool:
    """Whether a variable's tree has the size of an argument's, and yet another shape."""
    is_given = local.snapshot.is_given
    if not (local.fit and given.fit) or is_given(local.tree_name) or not is_given(given.tree_name):
        return False
    one, other = sorted(local.fit.tree.depths), sorted(given.fit.tree.depths)
    is_clear = given.tree.is_certain and given.tree.form != "selection"
    is_single = len(local.reading.trees) == len(given.reading.trees) == 1
    return is_clear and is_single and len(one) == len(other) and one != other


def _fits_slot(seen: SeenMask, tree: DraftTree) -> bool:
    return bool(
        seen.fit and len(tree) == len(seen.fit.tree) and not seen.fit._replace(tree=tree).errors
    )


def _closures(snapshot: Snapshot) -> Iterator[MaskReading]:
    """The trees whose closures the masks are. A function that packs or pads a mask has no other."""
    for name, array in snapshot.arrays.items():
        views = () if name.startswith(RESULT) else views_of(array.cells, array)
        dense = [view for view in views if view.kind == "dense"]
        for trees in zip(*(from_closure(view.rows) for view in dense), strict=False):
            yield MaskReading((name,), trees, ("one" if dense[0].slot is None else "rows",))


def _is_outgrown(seen: SeenMask, history: list[DraftTree]) -> bool:
    """Whether the tree fits only a corner of a mask that an earlier, larger tree fills."""
    fit = seen.fit
    if not fit or fit.errors or fit.view.kind in ("packed", "offsets") or fit.column:
        return False
    layouts = (t for tree in history if len(tree) > len(seen.tree) for t in tree.layouts.values())
    larger = (tree for tree in layouts if len(tree) == len(fit.view.rows) > len(fit.tree))
    return any(not Fit(fit.view, tree).errors for tree in larger)


def _preference(seen: SeenMask) -> tuple[bool, bool, bool, int, float]:
    """The trees that explain most of the array. A small one may fit a part of it by chance."""
    fit, trees = seen.fit, seen.reading.trees
    exact = fit is not None and len(fit.view.rows) == len(fit.tree)
    certain = seen.tree.is_certain and (exact or seen.tree.form != "selection")
    nodes = len(trees) * len(fit.tree) if fit else 0
    errors = fit.all_errors + len(seen.reading.names) / 4 if fit else 0
    return certain, exact, not seen.tree_name.startswith(RESULT), nodes, -errors
