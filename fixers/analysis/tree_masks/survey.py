"""Finds the trees and masks of a run, and the masks that do not fit."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fixers.analysis.tree_masks.masks import Fit, View, best_fit, views_of
from fixers.analysis.tree_masks.trees import Array, Tree, from_closure, trees_in
from fixers.frozen import Frozen
from fixers.lab import Lab, Probe
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.names import Function, bindings
from fixers.syntax.values import probe_code

RESULT = "<result>"
_TREE_WORDS = re.compile(r"parent|tree|choice|child|ancest|edge|topolog|draft|branch", re.I)
_MASK_WORDS = re.compile(
    r"mask|attend|attention|attn|visib|bias|ancest|closure|allowed|\btri[lu]?\b|\beye\b|\binf\b|"
    r"\.bool\b|=bool\b|<<|\[\[(False|0)\] \*",
    re.I,
)
# What a mask with the wrong cells, size or words leads to.
_MISFITS = ("AssertionError", "IndexError", "OverflowError", "RuntimeError", "ValueError")
_MOST_PLACES = 80
# Most code with a grid has no tree, so it gets a glance: few functions, and small arrays.
_GLANCE_PLACES = 12
_GLANCE_CELLS = 20_000


class Place(NamedTuple):
    """A function, by its position among those of its file, which edits here never change."""

    path: str
    position: int

    def function(self, source: Source) -> Function:
        return _functions(source[self.path])[self.position]

    def probe(self, source: Source, code: str, when: Literal["call", "return"]) -> Probe:
        body = self.function(source).body
        line = next(
            (s.lineno for s in reversed(body) if not isinstance(s, Function)), body[0].lineno
        )
        return Probe(path=self.path, line=line, code=code, when=when, limit=40)


class _Record(Frozen):
    time: int
    arrays: dict[str, Array]


class Sighting(NamedTuple):
    """A mask beside its tree, as a function returned."""

    place: Place
    name: str
    array: Array
    tree_name: str
    tree_array: Array
    tree: Tree
    fit: Fit | None
    """None where the mask has the size of another tree."""
    earlier: Fit | None = None
    """How it fits a tree that was seen before."""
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

    def is_kept(self, function: Function) -> bool:
        """Whether the mask may outlive the call, in an attribute, an argument or a global."""
        made = any(isinstance(node, ast.Assign) for node in bindings(function).get(self.name, ()))
        return not made and not self.is_returned


def _functions(file: SourceFile) -> list[Function]:
    return sorted((n for n in file.parents if isinstance(n, Function)), key=lambda n: n.lineno)


def place_of(file: SourceFile, function: Function) -> Place:
    return Place(file.path, _functions(file).index(function))


def ran(failure: Failure, file: SourceFile, node: ast.stmt) -> bool:
    first = node.body[0].lineno if isinstance(node, Function) else node.lineno
    return any(
        first <= line <= (node.end_lineno or 0) for line in failure.executed.get(file.path, ())
    )


def _builds_grid(function: Function) -> bool:
    """Whether it makes an array or rows of cells, or writes a cell by row and column."""
    for node in ast.walk(function):
        match node:
            case (
                ast.Call(ast.Attribute(attr="empty" | "full" | "identity" | "ones" | "zeros"))
                | ast.Call(ast.Attribute(attr="append"), [ast.ListComp()])
                | ast.ListComp(ast.ListComp())
                | ast.BinOp(ast.List([ast.Constant()]), ast.Mult())
                | ast.Subscript(_, ast.Tuple(), ast.Store())
                | ast.Subscript(ast.Subscript(), _, ast.Store())
            ):
                return True
    return False


def _product_files(failure: Failure, source: Source) -> list[SourceFile]:
    return [source[p] for p in failure.executed if p in source and not is_test_path(p)]


def speaks_of_trees(failure: Failure, source: Source) -> bool:
    """Whether the functions that ran in one file have words for both trees and masks.

    Any large package has both kinds of word somewhere.
    """
    texts = (
        "\n".join(file.code(node) for node in _functions(file) if ran(failure, file, node))
        for file in _product_files(failure, source)
    )
    return any(_TREE_WORDS.search(text) and _MASK_WORDS.search(text) for text in texts)


def is_credible(sighting: Sighting, source: Source) -> bool:
    """Whether it may be called a mask, and is no tensor's shape or other list of small numbers."""
    code = source[sighting.place.path].code(sighting.place.function(source))
    return sighting.is_unmistakable or bool(_TREE_WORDS.search(code) or _MASK_WORDS.search(code))


def places_to_watch(failure: Failure, source: Source) -> list[Place]:
    """The product's functions that ran, the likeliest first; none unless a mask may be at fault."""
    signs = {
        Place(file.path, position): (
            _builds_grid(node) or bool(_MASK_WORDS.search(file.code(node))),
            bool(_TREE_WORDS.search(file.code(node))),
        )
        for file in _product_files(failure, source)
        for position, node in enumerate(_functions(file))
        if ran(failure, file, node)
    }
    spoken = speaks_of_trees(failure, source)
    built = failure.cause.type in _MISFITS and any(mask for mask, _ in signs.values())
    ranked = sorted(signs, key=lambda place: -sum(signs[place]))
    return ranked[: _MOST_PLACES if spoken else _GLANCE_PLACES if built else 0]


def survey(
    lab: Lab,
    source: Source,
    places: list[Place],
    edits: Sequence[Edit] = (),
    *,
    glance: bool = False,
) -> tuple[bool, list[Sighting]]:
    """Whether the failing tests pass under `edits`, and the masks that they met, in order."""
    limits = {"ALLOWANCE": _GLANCE_CELLS} if glance else {}
    code, patched = probe_code(__package__, "survey", **limits), source.after(edits)
    findings = lab.trial(edits, probes=[place.probe(patched, code, "return") for place in places])
    records = [
        (places[o.probe], _Record.model_validate(o.value))
        for o in findings.observations
        if not o.error
    ]
    history: dict[Tree, None] = {}
    sightings: list[Sighting] = []
    for place, record in sorted(records, key=lambda pair: pair[1].time):
        trees = {
            name: found for name, array in record.arrays.items() if (found := list(trees_in(array)))
        }
        sightings += _sightings(place, record.arrays, trees, list(history)[-12:])
        history |= dict.fromkeys(tree for found in trees.values() for _, tree in found)
    return findings.passed, sightings


_Trees = dict[str, list[tuple[int | None, Tree]]]


def _sightings(
    place: Place, arrays: dict[str, Array], trees: _Trees, history: list[Tree]
) -> Iterator[Sighting]:
    views = {name: views_of(array) for name, array in arrays.items() if name not in trees}
    sources = dict(trees)
    if not any(tree.is_certain for found in trees.values() for _, tree in found):
        sources |= _closures(views)
    for name, found in views.items():
        owner = name.rpartition(".")[0]
        own = [other for other in sources if owner and other.startswith(f"{owner}.")]
        options = []
        for other in (other for other in own or sources if other != name):
            batch = (
                Sighting(
                    place,
                    name,
                    arrays[name],
                    other,
                    arrays[other],
                    tree,
                    best_fit(found, tree, slot),
                )
                for slot, tree in sources[other]
            )
            options.append(min(batch, key=lambda each: each.is_right))
        if not options or not found:
            continue
        # Of several spellings of the tree, the last to be defined has the project's node order.
        sighting = max(reversed(options), key=_preference)
        shape = (sighting.tree.form, len(sighting.tree))
        sighting = sighting._replace(
            aliases=tuple(o.tree_name for o in options if (o.tree.form, len(o.tree)) == shape)
        )
        if _is_outgrown(sighting, history):
            sighting = sighting._replace(fit=None)
        if not sighting.is_right:
            slot = sighting.fit.view.slot if sighting.fit else None
            past = (best_fit(found, tree, slot) for tree in reversed(history) if len(tree) > 1)
            sighting = sighting._replace(
                earlier=next((f for f in past if f and not f.errors), None)
            )
        if sighting.fit or sighting.earlier:
            yield sighting


def _closures(views: dict[str, list[View]]) -> _Trees:
    """The trees that dense masks stand for: a packer is given nothing else."""
    dense = ((name, v) for name, found in views.items() for v in found if v.kind == "dense")
    read = ((name, from_closure(v.rows)) for name, v in dense if v.slot is None and name != RESULT)
    return {name: [(None, tree)] for name, tree in read if tree and max(tree.depths)}


def _is_outgrown(sighting: Sighting, history: list[Tree]) -> bool:
    """Whether the tree fits only a corner of a mask that an earlier, larger tree fills."""
    fit = sighting.fit
    if not fit or fit.errors or fit.view.kind != "dense" or fit.column:
        return False
    larger = (tree for tree in history if len(tree) > len(sighting.tree))
    past = (best_fit([fit.view], tree) for tree in larger)
    return any(
        f and not f.errors and len(f.tree) == len(fit.view.rows) > len(fit.tree) for f in past
    )


def _preference(sighting: Sighting) -> tuple[bool, bool, bool, int]:
    certain = sighting.tree.is_certain
    exact = sighting.fit is not None and len(sighting.fit.view.rows) == len(sighting.fit.tree)
    return (
        certain,
        sighting.is_right,
        exact,
        len(sighting.tree) * (not sighting.tree_name.startswith(RESULT)),
    )
