"""Lists the repairs of a builder whose mask never fitted its tree."""

import ast
from collections.abc import Callable, Iterator

from fixers.analysis.tree_masks.survey import Place, Sighting
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function
from fixers.tree_mask.loops import clearing_edits, climbing_edits, refill_edits
from fixers.tree_mask.packing import inheriting_edits, packing_edits, repacking_edits, shifts_in
from fixers.tree_mask.rewrite import Mend, names_in
from fixers.tree_mask.triangles import appended_edits, triangle_edits

_WALK = "Open each node's own cell and those of all its ancestors, and no other."
_Editor = Callable[[SourceFile, Function, Sighting], Iterator[list[Edit]]]


def _subject(function: Function, sighting: Sighting) -> str | None:
    """Where the function is given its tree; a local is most likely made from its one argument."""
    given = list(parameters(function))
    if sighting.tree_name.partition(".")[0] in given and "[" not in sighting.tree_name:
        return sighting.tree_name
    return next((name for name in sighting.aliases if name.partition(".")[0] in given), None)


def _packing(file: SourceFile, function: Function, sighting: Sighting) -> Iterator[list[Edit]]:
    yield from packing_edits(file, function)
    if sighting.tree.form == "closure" and sighting.tree_array.library != "list":
        yield from repacking_edits(file, function, sighting.tree_name)


def _inheriting(file: SourceFile, function: Function, sighting: Sighting) -> Iterator[list[Edit]]:
    return inheriting_edits(file, function, sighting.name, sighting.tree_name)


def _editors(function: Function, sighting: Sighting) -> Iterator[tuple[_Editor, str, str]]:
    fit = sighting.fit
    if fit and fit.view.kind != "offsets" and sighting.is_kept(function):
        yield (
            clearing_edits,
            "writes into a buffer that still holds an earlier tree's cells",
            "Clear the buffer in place before it is filled.",
        )
    if fit and fit.view.kind == "packed" and sighting.tree.form == "parents":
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
    if fit and fit.view.kind == "dense" and sighting.tree.form != "closure":
        yield triangle_edits, "builds a causal triangle, which fits a chain only", _WALK
        yield (
            climbing_edits,
            "opens a node's parent but no earlier ancestor",
            "Walk from the parent up to the root.",
        )
        for editor in (refill_edits, appended_edits):
            yield editor, "does not fill in the ancestor closure", _WALK


def _overrides_an_option(
    file: SourceFile, function: Function, sighting: Sighting, edits: list[Edit], *, is_refill: bool
) -> bool:
    """Whether the rewritten code chose its cells by an optional argument, such as a window.

    Such a mask is more than the closure, and a test that leaves the option out cannot show how.
    """
    options = {name for name, default in parameters(function).items() if default is not None}
    options -= {sighting.tree_name, *sighting.aliases}
    return any(
        any(edit.start <= file.span(node)[0] < edit.end for edit in edits)
        or (is_refill and any(isinstance(outer, ast.For) for outer in file.ancestors(node)))
        for node in ast.walk(function)
        if isinstance(node, ast.If | ast.IfExp | ast.While) and options & names_in(node.test)
    )


def rebuilding(sightings: list[Sighting], source: Source) -> Iterator[tuple[Mend, Sighting]]:
    """The first function to return with a wrong mask in sight is the likeliest builder."""
    firsts: dict[tuple[Place, str, bool], Sighting] = {}
    for sighting in sightings:
        kept = sighting.is_kept(sighting.place.function(source))
        firsts.setdefault((sighting.place, sighting.tree_name, kept), sighting)
    for sighting in firsts.values():
        file, function = source[sighting.place.path], sighting.place.function(source)
        if sighting.tree_name.startswith("<"):
            continue
        for editor, cause, fix in _editors(function, sighting):
            for edits in editor(file, function, sighting):
                if _overrides_an_option(file, function, sighting, edits, is_refill=fix == _WALK):
                    continue
                title = f"Make the mask of {function.name} follow the tree"
                subject = _subject(function, sighting)
                yield (
                    Mend(title, f"`{function.name}` {cause}", fix, edits, sighting.place, subject),
                    sighting,
                )
