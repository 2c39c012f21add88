"""Finds a branch that only saves the work of applying an empty mask, and so can go."""

import ast
from dataclasses import dataclass, field

from fixers.parsing import unparse


def guarded_work(
    branch: ast.If, rest: list[ast.stmt], bound: set[str]
) -> tuple[list[ast.stmt], ast.stmt] | None:
    """The statements to run in any case, and the last one that they replace.

    `rest` follows the branch in its block, and `bound` are the variables that have a value.
    """
    kept = rest[0].value if rest and isinstance(rest[0], ast.Return) else None
    test, work = branch.test, branch.body
    last = rest[0] if rest and isinstance(work[-1], ast.Return) else branch
    match branch:
        case ast.If(ast.UnaryOp(ast.Not(), inner), [ast.Return(value)]) if rest:
            test, work, last, kept = inner, rest, rest[-1], value
    if branch.orelse or not (mask := _mask_of(test)):
        return None
    empty = EmptyMask(mask, bound, unparse(kept) if kept else "None")
    return (work, last) if all(map(empty.changes_nothing, work)) else None


def _mask_of(test: ast.expr) -> str | None:
    """The mask, if the condition asks whether any of it is set."""
    match test:
        case ast.Call(ast.Attribute(inner, "item")) | ast.Call(ast.Name("bool"), [inner]):
            return _mask_of(inner)
        case ast.Compare(inner, [ast.Gt() | ast.NotEq()], [ast.Constant(0)]):
            return _mask_of(inner)
        case ast.Call(ast.Attribute(ast.Name("torch"), "any"), [mask], []):
            return unparse(mask)
        case ast.Call(ast.Attribute(mask, "any" | "sum"), [], []):
            return unparse(mask)
    return None


@dataclass
class EmptyMask:
    """Follows statements, in their order, for a mask of which nothing is set."""

    mask: str
    bound: set[str]
    result: str
    """What the function returns without them."""
    _copies: dict[str, str] = field(default_factory=dict)

    def changes_nothing(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign([ast.Subscript(_, index) as part], value):
                return self._is_empty(index) or self._original(value) == self._original(part)
            case ast.AugAssign(ast.Subscript(_, index)):
                return self._is_empty(index)
            case ast.Assign([ast.Name(name) as target], value):
                was, now = self._original(target), self._original(value)
                self._copies[name] = self.mask if self._is_empty(value) else now
                return name not in self.bound or was == now
            case ast.Expr(ast.Call(ast.Attribute(_, "masked_fill_"), [where, _])):
                return self._is_empty(where)
            case ast.Return(value):
                return (self._original(value) if value else "None") == self.result
        return False

    def _is_empty(self, node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, ast.BitAnd(), right):
                return self._is_empty(left) or self._is_empty(right)
            case ast.Subscript(inner, index) if "None" in unparse(index):
                return self._is_empty(inner)
            case ast.Tuple([inner, *_]) | ast.Call(ast.Attribute(inner, "unsqueeze" | "expand_as")):
                return self._is_empty(inner)
        return self._copies.get(code := unparse(node), code) == self.mask

    def _original(self, node: ast.expr) -> str:
        """The variable whose value the expression has."""
        match node:
            case ast.Call(ast.Attribute(value, "clone" | "contiguous"), []):
                return self._original(value)
            case ast.Call(
                ast.Attribute(value, "masked_fill" | "masked_fill_"), [where, _]
            ) | ast.Call(ast.Attribute(_, "where"), [where, _, value]) if self._is_empty(where):
                return self._original(value)
        return self._copies.get(code := unparse(node), code)
