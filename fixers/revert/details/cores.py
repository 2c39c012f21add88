"""Finds what two expressions have in common, and so what each wraps around it."""

import ast
import re
from collections.abc import Callable, Iterator

from fixers.parsing import TemplateStr
from fixers.revert.details.children import piece_of
from fixers.revert.details.detail import Piece
from fixers.revert.details.likeness import is_same_thing, values_of, words_of

_MOST_OPERANDS = 4
# Two of a kind correspond part by part: one inside the other makes no sense.
_FLAT = (
    (ast.List, ast.Tuple, ast.Set, ast.Dict),
    (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.Compare, ast.Attribute, ast.IfExp, ast.Lambda, ast.Slice),
)


def cores(old: Piece, new: Piece) -> list[tuple[Piece, Piece]]:
    """The smallest part of each expression that holds all that the two have in common."""
    (was,), (now,) = old.nodes, new.nodes
    is_list = isinstance(was, ast.BoolOp) and type(was.op) is type(getattr(now, "op", None))
    if is_list or is_same_thing(was, now):
        return []
    found = [
        *(pair for pair in _core_pair(old, new, _free_words) if pair[0].text == pair[1].text),
        *_core_pair(old, new, lambda node: words_of(node) | _operators(node)),
        *_core_pair(old, new, lambda node: words_of(node) | _operators(node) | values_of(node)),
    ]
    if words_of(was).isdisjoint(words_of(now)):
        # With no name in common, the new one may stand for any of the old one's operands.
        direct = [part for part in operands(old) if old.file.parents[part.nodes[0]] is was]
        named = [part for part in (*variables(old), *direct) if words_of(part.nodes[0])]
        found = [(part, new) for part in named[:_MOST_OPERANDS] if words_of(now)]
    if any(isinstance(was, kind) and isinstance(now, kind) for kind in _FLAT):
        found = [pair for pair in found if {type(one.nodes[0]) for one in pair} == {type(was)}]
    return [pair for pair in dict.fromkeys(found) if pair != (old, new)]


def operands(whole: Piece) -> Iterator[Piece]:
    """The expressions inside a piece that give a value, outermost first."""
    parents, (root,) = whole.file.parents, whole.nodes
    for node in ast.walk(root):
        if node is root or not isinstance(node, ast.expr):
            continue
        is_self = isinstance(node, ast.Name) and node.id in ("self", "cls")
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)
        is_callee = getattr(parents[node], "func", None) is node
        is_partial = isinstance(node, ast.Starred | ast.Slice)
        in_a_string = isinstance(parents[node], ast.JoinedStr | TemplateStr)
        if not (is_self or is_target or is_callee or is_partial or in_a_string):
            yield piece_of(whole.file, node)


def variables(whole: Piece) -> Iterator[Piece]:
    """The operands that are names or numbers, each with all of its attributes."""
    parents = whole.file.parents
    for part in operands(whole):
        parent = parents[part.nodes[0]]
        is_method = getattr(parents.get(parent), "func", None) is parent
        is_whole = is_method or not isinstance(parent, ast.Attribute)
        if is_whole and re.fullmatch(r"[\w.]+", part.text):
            yield part


def _core_pair(
    old: Piece, new: Piece, words: Callable[[ast.AST], set[str]]
) -> Iterator[tuple[Piece, Piece]]:
    if shared := words(old.nodes[0]) & words(new.nodes[0]):
        ours, theirs = (
            min(
                (part for part in (side, *operands(side)) if shared <= words(part.nodes[0])),
                key=lambda part: len(part.text),
            )
            for side in (old, new)
        )
        yield ours, theirs


def _free_words(node: ast.AST) -> set[str]:
    """Less the variables of its own lambdas and comprehensions."""
    own = {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
    loops = (n for n in ast.walk(node) if isinstance(n, ast.comprehension))
    return words_of(node).difference(own, *(words_of(loop.target) for loop in loops))


def _operators(node: ast.AST) -> set[str]:
    kinds = (ast.operator, ast.cmpop, ast.boolop)
    return {ast.dump(n) for n in ast.walk(node) if isinstance(n, kinds)}
