"""Chooses the functions of a failing run in which to look for trees and masks."""

import ast
import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from fixers.lab import Probe
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, body_lines, own_nodes

_TREE_WORDS = re.compile(r"parent|tree|choice|child|ancest|edge|topolog|draft|branch", re.I)
_MASK_WORDS = re.compile(
    r"mask|attend|attention|attn|visib|bias|ancest|closure|allowed|\btri[lu]?\b|\beye\b|\binf\b|"
    r"\.bool\b|=bool\b|<<|\[\[(False|0)\] \*",
    re.I,
)
# What a mask with the wrong cells, size or words leads to.
_MASK_ERRORS = ("AssertionError", "IndexError", "OverflowError", "RuntimeError", "ValueError")
_MOST_PLACES = 80
# Most code that fills a grid has no tree, so only a few of its functions are watched.
_QUICK_PLACES = 12


class FunctionPlace(NamedTuple):
    """A function by its qualified name, so that it is found again after a patch."""

    path: str
    name: str
    repeat: int = 0
    """How many functions of that name come before it, as a getter does before its setter."""

    def is_in(self, source: Source) -> bool:
        return self in _functions(source[self.path])

    def function(self, source: Source) -> Function:
        return _functions(source[self.path])[self]

    def code(self, source: Source) -> str:
        return source[self.path].code(self.function(source))

    def probe(self, source: Source, code: str, when: Literal["call", "return"]) -> Probe:
        body = self.function(source).body
        own = [statement for statement in body if not isinstance(statement, Function)] or body[:1]
        return Probe(path=self.path, line=own[-1].lineno, code=code, when=when, limit=40)


@lru_cache(maxsize=256)
def _functions(file: SourceFile) -> dict[FunctionPlace, Function]:
    found, repeats = {}, Counter[str]()
    for node in sorted((n for n in file.parents if isinstance(n, Function)), key=file.span):
        name = ".".join(scope_path(file, node))
        found[FunctionPlace(file.path, name, repeats[name])] = node
        repeats[name] += 1
    return found


def place_of(file: SourceFile, function: Function) -> FunctionPlace:
    return next(place for place, node in _functions(file).items() if node is function)


def ran(failure: Failure, file: SourceFile, function: Function) -> bool:
    return any(line in body_lines(function) for line in failure.executed.get(file.path, ()))


def _places_that_ran(failure: Failure, source: Source) -> list[list[FunctionPlace]]:
    """The product's functions that ran, file by file."""
    files = (
        source[path] for path in failure.executed if path in source and not source.is_test(path)
    )
    return [
        [place for place, node in _functions(file).items() if ran(failure, file, node)]
        for file in files
    ]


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


def shifts_in(function: Function) -> list[ast.BinOp]:
    """The expressions that make a column's bit, in a function that packs a mask into words."""
    return [
        node
        for node in own_nodes(function)
        if isinstance(node, ast.BinOp)
        and not isinstance(node.right, ast.Constant)
        and (
            isinstance(node.op, ast.LShift)
            or (isinstance(node.op, ast.Pow) and ast.unparse(node.left) == "2")
        )
    ]


def has_tree_or_mask_words(place: FunctionPlace, source: Source) -> bool:
    return any(words.search(place.code(source)) for words in (_TREE_WORDS, _MASK_WORDS))


def names_trees_and_masks(failure: Failure, source: Source) -> bool:
    """Whether the functions that ran in one file have words for both trees and masks.

    Any large package has both kinds of word somewhere.
    """
    files = _places_that_ran(failure, source)
    texts = ("\n".join(place.code(source) for place in places) for places in files)
    return any(_TREE_WORDS.search(text) and _MASK_WORDS.search(text) for text in texts)


def places_to_watch(failure: Failure, source: Source) -> list[FunctionPlace]:
    """The product's functions that ran, the likeliest first; none unless a mask may be at fault."""
    signs = {
        place: (
            _builds_grid(place.function(source)) or bool(_MASK_WORDS.search(place.code(source))),
            bool(_TREE_WORDS.search(place.code(source))),
        )
        for places in _places_that_ran(failure, source)
        for place in places
    }
    named = names_trees_and_masks(failure, source)
    built = failure.cause.type in _MASK_ERRORS and any(mask for mask, _ in signs.values())
    ranked = sorted(signs, key=lambda place: -sum(signs[place]))
    return ranked[: _MOST_PLACES if named else _QUICK_PLACES if built else 0]
