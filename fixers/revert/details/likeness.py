"""Tells an edit of one thing, which can only be undone, from a swap, where both can stay."""

import ast
from operator import eq

from fixers.parsing import unparse
from fixers.revert.details.detail import Piece
from fixers.syntax.names import Function

_EFFECTS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom)
_ONLY_ONE = (ast.Return, ast.Raise, ast.Assert, ast.ClassDef, Function, ast.GeneratorExp)


def is_same_thing(old: ast.AST, new: ast.AST) -> bool:
    """Whether only values or operators differ, or the bound of one comparison."""
    match old, new:
        case ast.Compare(), ast.Compare() if ast.dump(old.left) == ast.dump(new.left):
            if list(map(type, old.ops)) == list(map(type, new.ops)):
                return True
    return _outline(old) == _outline(new)


def may_keep_both(parent: ast.AST, old: Piece, new: Piece) -> bool:
    """Whether an item of `parent` makes sense beside the one that replaced it."""
    was, now = old.nodes[0], new.nodes[0]
    if isinstance(was, _ONLY_ONE) or isinstance(now, _ONLY_ONE):
        return False
    if (ours := _binding(old)) and (theirs := _binding(new)):
        # The same value under another key is a rename, unless it is a literal in a table or a call.
        is_literal = isinstance(parent, ast.expr) and isinstance(ours[1], ast.Constant)
        return ours[0] != theirs[0] and (is_literal or ast.dump(ours[1]) != ast.dump(theirs[1]))
    if isinstance(parent, ast.List | ast.Tuple | ast.Set):
        return True
    if isinstance(was, ast.Expr) and not isinstance(was.value, _EFFECTS):
        return False
    # A block whose first line or whose body stayed was edited.
    if isinstance(was, ast.stmt) and any(map(eq, _head_and_body(was), _head_and_body(now))):
        return False
    return not is_same_thing(was, now) and each_adds(was, now)


def each_adds(old: ast.AST, new: ast.AST) -> bool:
    """Whether each has a name or a value that the other lacks."""
    ours, theirs = (words_of(node) | values_of(node) for node in (old, new))
    return bool(ours - theirs and theirs - ours)


def words_of(node: ast.AST) -> set[str]:
    """The names of variables, functions and attributes."""
    names = (getattr(n, "id", None) or getattr(n, "attr", None) for n in ast.walk(node))
    return {name for name in names if name} - {"self", "cls"}


def values_of(node: ast.AST) -> set[str]:
    """The literals, and the names of imports and parameters."""
    leaves = (n for n in ast.walk(node) if isinstance(n, ast.Constant | ast.alias | ast.arg))
    return set(map(ast.dump, leaves))


def _binding(piece: Piece) -> tuple[str, ast.AST] | None:
    """The key and the value of a dict's entry, a keyword argument or an assignment."""
    match piece.nodes:
        case [ast.keyword(str(name), value)]:
            return name, value
        case [ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value)]:
            return ast.dump(target), value
        case [ast.expr() as key, value]:
            return ast.dump(key), value
    return None


def _head_and_body(statement: ast.AST) -> list[str]:
    return unparse(statement).split("\n", 1)


def _outline(node: ast.AST) -> list[object]:
    """A tree without its operators, and with only the kind of each literal."""
    operators = (ast.operator, ast.cmpop, ast.boolop)
    return [
        isinstance(n.value, str | bytes)
        if isinstance(n, ast.Constant)
        else (type(n), *(getattr(n, field, None) for field in ("id", "attr", "name", "arg")))
        for n in ast.walk(node)
        if not isinstance(n, operators)
    ]
