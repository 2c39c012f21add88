"""Asks the bot's own compiler about source, with older syntax in place of what it does not know."""

import ast
import symtable
import warnings
from typing import Any

from fixers.parsing import nodes
from fixers.parsing.trees import parse_newer


def compile_module(data: bytes, text: str, path: str) -> None:
    """Raises and warns as the compiler does. `text` is `data` decoded. No code runs."""
    try:
        compile(data, path, "exec", dont_inherit=True)
    except SyntaxError:
        if (tree := _lowered(text)) is None:
            raise
        compile(tree, path, "exec", dont_inherit=True)


def unbound_globals(text: str) -> set[str]:
    """The global names that a module reads and never binds, by the compiler's rules of scope."""
    with warnings.catch_warnings(action="ignore"):
        try:
            tables = [_table(text)]
        except SyntaxError:
            return set()
    for table in tables:
        tables += table.get_children()
    symbols = [s for t in tables for s in t.get_symbols() if _is_global(s) or t is tables[0]]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    return {symbol.get_name() for symbol in symbols if symbol.is_referenced()} - bound


def _is_global(symbol: symtable.Symbol) -> bool:
    # `symtable` takes a function named `top` for the module, and calls its locals global too.
    return symbol.is_declared_global() or (symbol.is_global() and not symbol.is_local())


def _table(text: str) -> symtable.SymbolTable:
    try:
        return symtable.symtable(text, "<unknown>", "exec")
    except SyntaxError:
        if (tree := _lowered(text)) is None:
            raise
        return symtable.symtable(ast.unparse(tree), "<unknown>", "exec")


def _lowered(text: str) -> ast.Module | None:
    tree = parse_newer(text)
    return ast.fix_missing_locations(_Lowering().visit(tree)) if tree else None


class _Lowering(ast.NodeTransformer):
    """Gives code that reads and binds the same global names, on the same lines. It is never run."""

    def __init__(self, parameters: frozenset[str] = frozenset()) -> None:
        self._parameters = parameters

    def visit(self, node: Any) -> Any:
        own = [parameter.name for parameter in nodes.type_parameters(node)]
        (_Lowering(self._parameters.union(own)) if own else self).generic_visit(node)
        if isinstance(node, ast.Name) and node.id in self._parameters:
            node.id = "object" if isinstance(node.ctx, ast.Load) else node.id
        if not isinstance(node, nodes.Newer):
            return node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.decorator_list += vars(node)["type_params"]
            vars(node)["type_params"] = []
            return node
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        if isinstance(node, nodes.TypeAlias):
            return ast.copy_location(ast.Assign(parts[:1], ast.List(parts[1:], ast.Load())), node)
        return ast.copy_location(ast.List(parts, ast.Load()), node)
