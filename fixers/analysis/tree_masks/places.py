"""Chooses the functions of a failing run in which to look for trees and masks."""

import ast
import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from fixers.analysis.nodes import nodes_in
from fixers.lab import Probe
from fixers.parsing import unparse
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, body_lines

_TREE_WORDS = re.compile(r"parent|tree|choice|child|ancest|edge|topolog|draft|branch", re.I)
_MASK_WORDS = re.compile(
    r"mask|attend|attention|attn|visib|bias|ancest|closure|allowed|\btri[lu]?\b|\beye\b|\binf\b|"
    r"\.bool\b|=bool\b|<<|\[\[(False|0)\] \*",
    re.I,
)
# No mask's cells or size lead to these.
_OTHER_ERRORS = (
    "AttributeError",
    "ImportError",
    "ModuleNotFoundError",
    "NameError",
    "Timeout",
    "TypeError",
)
_MOST_PLACES = 60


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


def _fills_cells(function: Function) -> bool:
    """Whether it makes an array or rows of cells, sets bits, or writes cells in a double loop."""
    for node in ast.walk(function):
        match node:
            case (
                ast.Call(ast.Attribute(attr="empty" | "full" | "identity" | "ones" | "zeros"))
                | ast.BinOp(ast.List([ast.Constant()]), ast.Mult())
                | ast.Call(ast.Attribute(attr="append"), [ast.ListComp()])
                | ast.BinOp(op=ast.LShift())
                | ast.Subscript(_, ast.Tuple() | ast.Slice() | ast.BinOp(), ast.Store())
                | ast.Subscript(ast.Subscript(), _, ast.Store())
            ):
                return True
            case ast.For() | ast.While() | ast.ListComp():
                loops = nodes_in(node, ast.For, ast.While, ast.comprehension)
                if len(loops) > 1 and re.search(
                    r"\.(append|extend)\(|\] .?=|\+=|^\[", unparse(node)
                ):
                    return True
    return False


def has_tree_or_mask_words(place: FunctionPlace, source: Source) -> bool:
    return any(words.search(place.code(source)) for words in (_TREE_WORDS, _MASK_WORDS))


def may_make_a_mask(place: FunctionPlace, source: Source) -> bool:
    return _fills_cells(place.function(source)) or bool(_MASK_WORDS.search(place.code(source)))


def places_to_watch(failure: Failure, source: Source) -> list[FunctionPlace]:
    """The product's functions that ran, the likeliest first; none unless a mask may be at fault."""
    if failure.cause.type in _OTHER_ERRORS:
        return []
    files = (source[p] for p in failure.executed if p in source and not source.is_test(p))
    signs = {
        place: (may_make_a_mask(place, source), has_tree_or_mask_words(place, source))
        for file in files
        for place, node in _functions(file).items()
        if ran(failure, file, node)
    }
    ranked = sorted(signs, key=lambda place: -sum(signs[place]))
    return ranked[:_MOST_PLACES] if any(makes for makes, _ in signs.values()) else []
