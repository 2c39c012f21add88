"""Finds the trees and masks of a run, and the masks that do not fit."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.masks import Fit, MaskView, best_fit, views_of
from fixers.analysis.tree_masks.places import FunctionPlace, has_tree_or_mask_words
from fixers.analysis.tree_masks.trees import Array, DraftTree, from_closure, trees_in
from fixers.frozen import Frozen
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.names import Function, bindings
from fixers.syntax.values import probe_code

RESULT = "<result>"
_QUICK_CELLS = 20_000


class _Record(Frozen):
    time: int
    arrays: dict[str, Array]


class SeenMask(NamedTuple):
    """A mask and its tree, as they were when a function returned."""

    place: FunctionPlace
    name: str
    array: Array
    tree_name: str
    tree_array: Array
    tree: DraftTree
    fit: Fit | None
    """None where the mask has the size of another tree."""
    earlier: Fit | None = None
    """Set for a stale mask: its fit to a tree that was seen before."""
    aliases: tuple[str, ...] = ()
    """The names of trees of the same form and size in that function."""

    @property
    def is_right(self) -> bool:
        return self.fit is not None and not self.fit.errors

    @property
    def is_returned(self) -> bool:
        return self.name.startswith(RESULT)

    @property
    def is_unmistakable(self) -> bool:
        """Whether its cells alone show a tree's mask: even a faulty one has a right root.

        Any list of small numbers may pass for offsets, or for a tree whose root is marked 0,
        and any causal triangle for the closure of a chain.
        """
        fit = self.earlier or self.fit
        if not fit or fit.view.kind == "offsets" or not self.tree.is_certain or len(self.tree) < 3:
            return False
        if self.tree.form == "closure" and max(self.tree.depths) == len(self.tree) - 1:
            return False
        own = all(row >> node & 1 for node, row in enumerate(fit.rows[:32]))
        return own and fit.rows[0] == fit.tree.closure[0]

    def is_credible(self, source: Source) -> bool:
        """Whether it may be called a mask, and is no tensor's shape or other list of numbers."""
        return self.is_unmistakable or has_tree_or_mask_words(self.place, source)

    def is_kept(self, function: Function) -> bool:
        """Whether the mask may outlive the call, in an attribute, an argument or a global."""
        made = any(isinstance(node, ast.Assign) for node in bindings(function).get(self.name, ()))
        return not made and not self.is_returned


def survey(
    lab: RunsTests,
    source: Source,
    places: list[FunctionPlace],
    edits: Sequence[Edit] = (),
    *,
    quick: bool = False,
) -> tuple[bool, list[SeenMask]]:
    """Whether the failing tests pass under `edits`, and the masks that they met, in order.

    A `quick` survey records only small arrays.
    """
    limits = {"ALLOWANCE": _QUICK_CELLS} if quick else {}
    code, patched = probe_code(__package__, "survey", **limits), source.after(edits)
    places = [place for place in places if place.is_in(patched)]

    findings = lab.trial(edits, probes=[place.probe(patched, code, "return") for place in places])
    records = [
        (places[o.probe], _Record.model_validate(o.value))
        for o in findings.observations
        if not o.error
    ]
    history: dict[DraftTree, None] = {}
    masks: list[SeenMask] = []
    for place, record in sorted(records, key=lambda pair: pair[1].time):
        trees = {
            name: found for name, array in record.arrays.items() if (found := list(trees_in(array)))
        }
        masks += _masks_in(place, record.arrays, trees, list(history)[-12:])
        history |= dict.fromkeys(tree for found in trees.values() for _, tree in found)
    return findings.passed, masks


_Trees = dict[str, list[tuple[int | None, DraftTree]]]


def _masks_in(
    place: FunctionPlace, arrays: dict[str, Array], trees: _Trees, history: list[DraftTree]
) -> Iterator[SeenMask]:
    views = {name: views_of(array) for name, array in arrays.items() if name not in trees}
    sources = dict(trees)
    if not any(tree.is_certain for found in trees.values() for _, tree in found):
        sources |= _closures(views)
    for name, found in views.items():
        owner = name.rpartition(".")[0]
        own = [other for other in sources if owner and other.startswith(f"{owner}.")]
        options = []
        for other in (other for other in own or sources if other != name):
            fits = ((tree, best_fit(found, tree, slot)) for slot, tree in sources[other])
            batch = (
                SeenMask(place, name, arrays[name], other, arrays[other], *fit) for fit in fits
            )
            options.append(min(batch, key=lambda each: each.is_right))
        if not options or not found:
            continue
        # Of several spellings of the tree, the last to be defined has the project's node order.
        seen = max(reversed(options), key=_preference)
        shape = (seen.tree.form, len(seen.tree))
        seen = seen._replace(
            aliases=tuple(o.tree_name for o in options if (o.tree.form, len(o.tree)) == shape)
        )
        if _is_outgrown(seen, history):
            seen = seen._replace(fit=None)
        if not seen.is_right:
            slot = seen.fit.view.slot if seen.fit else None
            past = (best_fit(found, tree, slot) for tree in reversed(history) if len(tree) > 1)
            seen = seen._replace(earlier=next((f for f in past if f and not f.errors), None))
        if seen.fit or seen.earlier:
            yield seen


def _closures(views: dict[str, list[MaskView]]) -> _Trees:
    """The trees whose closures the dense masks are. A function that packs a mask has no other."""
    dense = ((name, v) for name, found in views.items() for v in found if v.kind == "dense")
    read = ((name, from_closure(v.rows)) for name, v in dense if v.slot is None and name != RESULT)
    return {name: [(None, tree)] for name, tree in read if tree and max(tree.depths)}


def _is_outgrown(seen: SeenMask, history: list[DraftTree]) -> bool:
    """Whether the tree fits only a corner of a mask that an earlier, larger tree fills."""
    fit = seen.fit
    if not fit or fit.errors or fit.view.kind != "dense" or fit.column:
        return False
    larger = (tree for tree in history if len(tree) > len(seen.tree))
    past = (best_fit([fit.view], tree) for tree in larger)
    return any(
        f and not f.errors and len(f.tree) == len(fit.view.rows) > len(fit.tree) for f in past
    )


def _preference(seen: SeenMask) -> tuple[bool, bool, bool, int]:
    certain = seen.tree.is_certain
    exact = seen.fit is not None and len(seen.fit.view.rows) == len(seen.fit.tree)
    return (
        certain,
        seen.is_right,
        exact,
        len(seen.tree) * (not seen.tree_name.startswith(RESULT)),
    )
