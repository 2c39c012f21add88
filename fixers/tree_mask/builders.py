"""Lists the candidate patches for a function that builds a mask with wrong cells."""

import ast
from collections.abc import Callable, Iterator

from fixers.analysis.nodes import variable_names
from fixers.analysis.tree_masks.places import FunctionPlace, shifts_in
from fixers.analysis.tree_masks.replay import ReplayTarget, builder_subject
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function
from fixers.tree_mask.loops import clearing_edits, climbing_edits, refill_edits
from fixers.tree_mask.packing import inheriting_edits, packing_edits, repacking_edits
from fixers.tree_mask.rewrite import MaskPatch
from fixers.tree_mask.triangles import appended_edits, triangle_edits

_WALK = "Open each node's own cell and those of all its ancestors, and no other."
_Editor = Callable[[SourceFile, Function, SeenMask], Iterator[list[Edit]]]


def _packing(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    yield from packing_edits(file, function)
    if seen.tree.form == "closure" and seen.tree_array.library != "list":
        yield from repacking_edits(file, function, seen.tree_name)


def _inheriting(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    return inheriting_edits(file, function, seen.name, seen.tree_name)


def _editors(function: Function, seen: SeenMask) -> Iterator[tuple[_Editor, str, str]]:
    fit = seen.fit
    if fit and fit.view.kind != "offsets" and seen.is_kept(function):
        yield (
            clearing_edits,
            "writes into a buffer that still holds an earlier tree's cells",
            "Clear the buffer in place before it is filled.",
        )
    if fit and fit.view.kind == "packed" and seen.tree.form == "parents":
        yield (
            _inheriting,
            "sets a parent's bit but no earlier ancestor's",
            "Give each row all the bits of its parent's row.",
        )
    if shifts_in(function):
        yield (
            _packing,
            "does not pack every column into its own word and bit",
            "Put column `j` at bit `j % 32` of int32 word `j // 32`, with a word for every column.",
        )
    if fit and fit.view.kind == "dense" and seen.tree.form != "closure":
        yield triangle_edits, "builds a causal triangle, which fits a chain only", _WALK
        yield (
            climbing_edits,
            "opens a node's parent but no earlier ancestor",
            "Walk from the parent up to the root.",
        )
        for editor in (refill_edits, appended_edits):
            yield editor, "does not fill in the ancestor closure", _WALK


def _overrides_an_option(
    file: SourceFile, function: Function, seen: SeenMask, edits: list[Edit], *, is_refill: bool
) -> bool:
    """Whether the rewritten code chose its cells by an optional argument, such as a window.

    Such a mask is more than the closure, and a test that leaves the option out cannot show how.
    """
    options = {name for name, default in parameters(function).items() if default is not None}
    options -= {seen.tree_name, *seen.aliases}
    return any(
        any(edit.start <= file.span(node)[0] < edit.end for edit in edits)
        or (is_refill and any(isinstance(outer, ast.For) for outer in file.ancestors(node)))
        for node in ast.walk(function)
        if isinstance(node, ast.If | ast.IfExp | ast.While) and options & variable_names(node.test)
    )


def builder_patches(masks: list[SeenMask], source: Source) -> Iterator[tuple[MaskPatch, SeenMask]]:
    """The first function to return with a wrong mask in scope is the likeliest builder."""
    firsts: dict[tuple[FunctionPlace, str, bool], SeenMask] = {}
    for seen in masks:
        kept = seen.is_kept(seen.place.function(source))
        firsts.setdefault((seen.place, seen.tree_name, kept), seen)
    for seen in firsts.values():
        file, function = source[seen.place.path], seen.place.function(source)
        if seen.tree_name.startswith("<"):
            continue
        for editor, cause, fix in _editors(function, seen):
            for edits in editor(file, function, seen):
                if _overrides_an_option(file, function, seen, edits, is_refill=fix == _WALK):
                    continue
                title = f"Make the mask of {function.name} follow the tree"
                target = ReplayTarget(seen.place, builder_subject(function, seen))
                yield MaskPatch(title, f"`{function.name}` {cause}", fix, edits, target), seen
