"""Parses source. Newer syntax is masked by older of the same size, then put back into the tree."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from fixers.parsing import nodes
from fixers.parsing.pieces import PieceReader
from fixers.parsing.tokens import Scanner, Token


class _Mask(NamedTuple):
    """Code that stands in for a piece, and how to restore the node that it then is part of."""

    start: int
    code: bytes
    node_start: int
    node_kind: str
    restore: Callable[[Any], ast.AST]


def parse_module(text: str) -> ast.Module:
    tree: ast.Module = _parse(text, "exec")
    return tree


def parse_expression(code: str) -> ast.expr:
    tree: ast.Expression = _parse(code, "eval")
    return tree.body


def _parse(text: str, mode: str) -> Any:
    try:
        return ast.parse(text, mode=mode)
    except SyntaxError:
        if tree := parse_newer(text, mode):
            return tree
        raise


def parse_newer(text: str, mode: str = "exec") -> ast.AST | None:
    """The tree of a text that the bot's Python refuses. None if it holds no newer syntax."""
    scanner = Scanner(text)
    reader = PieceReader(scanner, parse_expression)
    found = [*_statements(reader, scanner.tokens), *_strings(reader, scanner.tokens)]
    masked, done = b"", 0
    pending = {}
    for mask in sorted(found, key=lambda mask: (mask.start, -len(mask.code))):
        # One that lies within another is read with that.
        if mask.start >= done:
            # A backslash at the end of a line moves no column.
            masked += scanner.data[done : mask.start] + mask.code.replace(b"\n", b"\\\n")
            done = mask.start + len(mask.code)
            pending[mask.node_kind, *scanner.position(mask.node_start)] = mask
    if not pending:
        return None
    tree = ast.parse((masked + scanner.data[done:]).decode(), mode=mode)
    _restore(tree, pending)
    for mask in pending.values():
        raise scanner.error("invalid syntax", mask.start)
    return tree


def _restore(tree: ast.AST, pending: dict[tuple[str, int, int], _Mask]) -> None:
    def restored(node: Any) -> Any:
        key = (type(node).__name__, getattr(node, "lineno", 0), getattr(node, "col_offset", 0))
        return pending.pop(key).restore(node) if key in pending else node

    # Children first, as a restored node takes over those of its mask.
    for node in reversed(list(ast.walk(tree))):
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                value[:] = map(restored, value)
            elif isinstance(value, ast.AST):
                setattr(node, name, restored(value))


def _blank(reader: PieceReader, start: int, end: int) -> bytes:
    """Spaces in place of all but the line ends."""
    return re.sub(rb"[^\n]", b" ", reader.scanner.data[start:end])


def _as_string(reader: PieceReader, tokens: Sequence[Token], read: Callable[[], Any]) -> _Mask:
    start = tokens[0].start
    code = b'"%b"' % _blank(reader, start + 1, tokens[-1].end - 1)
    return _Mask(start, code, start, "Constant", lambda _: read())


def _strings(reader: PieceReader, tokens: Sequence[Token]) -> Iterator[_Mask]:
    for token in tokens:
        yield from _strings(reader, token.inside) if token.inside else ()
    for is_string, group in groupby(tokens, lambda token: token.prefix is not None):
        run = list(group)
        if is_string and any(set(b"ft") & set(string.prefix or b"") for string in run):
            try:
                with warnings.catch_warnings(action="ignore"):
                    ast.parse(f"({reader.scanner.data[run[0].start : run[-1].end].decode()})")
            except SyntaxError:
                yield _as_string(reader, run, partial(reader.string, run))


def _statements(reader: PieceReader, tokens: Sequence[Token]) -> Iterator[_Mask]:
    for index, token in enumerate(tokens):
        if token.text not in (b"def", b"class", b"type", b"except"):
            continue
        before = tokens[index - 1] if index else Token(b"\n", 0, 0)
        rest = (tokens[n] for n in range(index + 1, len(tokens)))
        header = list(takewhile(lambda one: one.text not in (b":", b"\n"), rest))
        match token.text, [one.text for one in header]:
            case b"def" | b"class", [_, b"[", *_]:
                yield _generic(reader, before if before.text == b"async" else token, header[1])
            case b"type", [name, b"=", *_] | [name, b"[", b"=", *_] if (
                before.text in b"\n;:" and name.decode().isidentifier()
            ):
                yield _alias(reader, token, *header[:2])
            case b"except", signs if b"," in signs:
                types = header[signs[0] == b"*" :]
                yield _as_string(reader, types, partial(reader.expression, types, token.start))


def _generic(reader: PieceReader, keyword: Token, brackets: Token) -> _Mask:
    kinds = {b"def": nodes.FunctionDef, b"async": nodes.AsyncFunctionDef, b"class": nodes.ClassDef}
    kind = kinds[keyword.text]

    def restore(node: ast.AST) -> Any:
        return kind(**vars(node) | {"type_params": reader.type_parameters(brackets)})

    code = _blank(reader, brackets.start, brackets.end)
    return _Mask(brackets.start, code, keyword.start, kind.__name__, restore)


def _alias(reader: PieceReader, keyword: Token, name: Token, after: Token) -> _Mask:
    """`type Pair[T] = value` is masked as an assignment to `_`."""
    is_generic = after.text == b"["

    def restore(node: ast.Assign) -> Any:
        target = reader.expression([name], name.start)
        if node.targets[1:] or not isinstance(target, ast.Name):
            raise reader.scanner.error("invalid syntax", keyword.start)
        target.ctx = ast.Store()
        parameters = reader.type_parameters(after) if is_generic else []
        alias = nodes.TypeAlias(name=target, type_params=parameters, value=node.value)
        return ast.copy_location(alias, node)

    code = b"_" + _blank(reader, keyword.start + 1, (after if is_generic else name).end)
    return _Mask(keyword.start, code, keyword.start, "Assign", restore)
