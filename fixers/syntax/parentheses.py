"""Gives an expression the parentheses that its new place needs."""

import ast

from fixers.parsing import parse_expression
from fixers.source import SourceFile

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.JoinedStr)
_BRACKETED = (ast.List, ast.ListComp, ast.Dict, ast.DictComp, ast.Set, ast.SetComp)
_OPERATORS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Await, ast.Starred)


def parse(code: str) -> ast.expr:
    return parse_expression(f"({code}\n)")


def fitted(code: str, place: ast.AST, parent: ast.AST | None) -> str:
    """`code`, in parentheses if it needs them to stand where `place` does."""
    node = parse(code)
    heads = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is place
    heads |= isinstance(parent, ast.Call) and parent.func is place
    if isinstance(node, ast.Tuple | ast.GeneratorExp):
        bare = not code.startswith("(") or node.col_offset == 0
        return f"({code})" if bare and not isinstance(parent, ast.Assign | ast.Return) else code
    is_number = isinstance(node, ast.Constant) and isinstance(node.value, int)
    if isinstance(node, _ATOMS + _BRACKETED) and not (heads and is_number):
        return code
    if isinstance(parent, ast.Compare) and isinstance(node, ast.UnaryOp | ast.BinOp):
        return f"({code})" if isinstance(node.op, ast.Not) else code
    return f"({code})" if heads or isinstance(parent, _OPERATORS) else code


def operand(file: SourceFile, node: ast.expr) -> str:
    """A node's code, safe to put an operator before or after."""
    return file.code(node) if isinstance(node, _ATOMS + _BRACKETED) else f"({file.code(node)})"
