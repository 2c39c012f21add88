"""The children of a syntax node as lists of pieces, whatever the node's type."""

import ast
import re
from collections.abc import Iterator
from typing import cast

from fixers.revert.details.detail import Piece
from fixers.source import Located, SourceFile


def piece_of(file: SourceFile, *nodes: ast.AST | None) -> Piece:
    """The code from the first node to the last, with their decorators."""
    present = tuple(node for node in nodes if node)
    first = next(iter(getattr(present[0], "decorator_list", ())), None)
    start = file.span(first)[0] - 1 if first else file.span(cast(Located, present[0]))[0]
    return Piece(file, start, file.span(cast(Located, present[-1]))[1], present)


def children(file: SourceFile, node: ast.AST) -> dict[str, list[Piece]]:
    """The pieces of each field. A call's arguments are one list, and so are a dict's entries."""
    found: dict[str, list[Piece]] = {}
    match node:
        case ast.Dict(keys, values):
            entries = (piece_of(file, *entry) for entry in zip(keys, values, strict=True))
            found["entries"] = [_with_stars(entry) for entry in entries]
        case ast.Call(function, positional, named):
            arguments = (piece_of(file, argument) for argument in (*positional, *named))
            found["func"] = [piece_of(file, function)]
            found["args"] = sorted(arguments, key=lambda argument: argument.start)
        case ast.BoolOp(values=values):
            found["values"] = [_with_parentheses(piece_of(file, value)) for value in values]
        case ast.arguments():
            found["parameters"] = [_with_stars(piece_of(file, *one)) for one in _parameters(node)]
        case _:
            for field, value in ast.iter_fields(node):
                for n, child in enumerate(value if isinstance(value, list) else [value]):
                    if hasattr(child, "lineno"):
                        found.setdefault(field, []).append(piece_of(file, child))
                    elif isinstance(child, ast.AST):
                        inner = children(file, child)
                        found |= {f"{field}.{n}.{name}": inner[name] for name in inner}
    return {field: pieces for field, pieces in found.items() if pieces}


def separator_of(node: ast.AST, field: str, item: ast.AST) -> str | None:
    """What joins the items of a field; None if it holds a fixed number of them."""
    if isinstance(node, ast.BoolOp):
        return " and " if isinstance(node.op, ast.And) else " or "
    if isinstance(item, ast.stmt):
        return "\n"
    if field == "decorator_list":
        return "\n@"
    is_list = field.endswith(("entries", "args", "parameters", "elts", "names", "bases"))
    return ", " if is_list and not isinstance(node, ast.Import) else None


def _parameters(node: ast.arguments) -> Iterator[tuple[ast.arg, ast.expr | None]]:
    positional = [*node.posonlyargs, *node.args]
    required = [None] * (len(positional) - len(node.defaults))
    yield from zip(positional, [*required, *node.defaults], strict=True)
    yield from [(node.vararg, None)] if node.vararg else []
    yield from zip(node.kwonlyargs, node.kw_defaults, strict=True)
    yield from [(node.kwarg, None)] if node.kwarg else []


def _with_stars(piece: Piece) -> Piece:
    return piece._replace(start=len(piece.file.text[: piece.start].rstrip("*")))


def _with_parentheses(piece: Piece) -> Piece:
    before, after = piece.file.text[: piece.start].rstrip(), piece.file.text[piece.end :]
    closing = re.match(r"\s*\)", after)
    if closing and before.endswith("("):
        return piece._replace(start=len(before) - 1, end=piece.end + closing.end())
    return piece
