"""Makes the nodes for a piece of newer syntax, each at its true position."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from fixers.parsing import nodes
from fixers.parsing.tokens import Replacement, Scanner, Token

_Node = TypeVar("_Node", bound=ast.AST)
_KINDS = {stars.encode(): kind for kind, stars in nodes.STARS.items()}


@dataclass(frozen=True)
class PieceReader:
    scanner: Scanner
    parse: Callable[[str], ast.expr]

    def placed(self, node: _Node, start: int, end: int) -> _Node:
        places = (*self.scanner.position(start), *self.scanner.position(end))
        vars(node).update(zip(ast.expr._attributes, places, strict=True))
        return node

    def expression(self, tokens: Sequence[Token], near: int) -> ast.expr:
        if not tokens:
            raise self.scanner.error("expected an expression", near)
        start, end = tokens[0].start, tokens[-1].end
        node = self.parse(self._padded(self.scanner.data[start:end], start))
        # A tuple takes the parentheses of the padding for its own.
        return self.placed(node, start, end) if (node.lineno, node.col_offset) == (1, 0) else node

    def _padded(self, code: bytes, start: int) -> str:
        """Code in parentheses, at the line and column that it has in the file."""
        line, column = self.scanner.position(start)
        return "(" + "\n" * (line - 1) + " " * (column - (line == 1)) + code.decode() + ")"

    def type_parameters(self, brackets: Token) -> list[ast.AST]:
        items = _split(brackets.inside, b",")
        items = items[:-1] if len(items) > 1 and not items[-1] else items
        return [self._type_parameter(item, brackets.start) for item in items]

    def _type_parameter(self, tokens: Sequence[Token], near: int) -> Any:
        stars = tokens[0].text if tokens and tokens[0].text in _KINDS else b""
        head, *defaults = _split(tokens[bool(stars) :], b"=")
        name = self.expression(head[:1], near)
        has_bound = len(head) > 1 and head[1].text == b":" and not stars
        if not isinstance(name, ast.Name) or defaults[1:] or (head[1:] and not has_bound):
            raise self.scanner.error("invalid type parameter", near)
        node = _KINDS[stars](name=name.id)
        if has_bound:
            node.bound = self.expression(head[2:], near)
        for default in defaults:
            if stars == b"*" and default and default[0].text == b"*":
                starred = ast.Starred(self.expression(default[1:], near), ast.Load())
                node.default_value = self.placed(starred, default[0].start, default[-1].end)
            else:
                node.default_value = self.expression(default, near)
        return self.placed(node, tokens[0].start, tokens[-1].end)

    def string(self, strings: Sequence[Token]) -> ast.expr:
        """Strings that stand side by side, with an f-string or t-string among them."""
        prefixes = [string.prefix or b"" for string in strings]
        is_template = b"t" in prefixes[0]
        if any(b"b" in prefix or (b"t" in prefix) != is_template for prefix in prefixes):
            raise self.scanner.error("cannot mix these kinds of string", strings[0].start)
        return self._joined(strings, is_template)

    def _joined(self, strings: Sequence[Token], is_template: bool) -> ast.expr:
        parts = (part for string in strings for part in self._parts(string, is_template))
        values = []
        for is_text, group in groupby(parts, lambda part: isinstance(part, ast.Constant)):
            first, *rest = group
            for part in rest if is_text else ():
                first.value += part.value
                first.end_lineno, first.end_col_offset = part.end_lineno, part.end_col_offset
            values += [first] if is_text else [first, *rest]
        kind: Any = nodes.TemplateStr if is_template else nodes.JoinedStr
        joined: ast.expr = kind(values=values)
        return self.placed(joined, strings[0].start, strings[-1].end)

    def _parts(self, string: Token, is_template: bool) -> Iterator[Any]:
        for part in string.parts:
            if isinstance(part, Replacement):
                yield from self._replacement(part, is_template)
            elif text := self._literal(string, part):
                is_plain = string.prefix in (b"", b"r", b"u")
                span = (string.start, string.end) if is_plain else (part.start, part.stop)
                yield self.placed(ast.Constant(text), *span)

    def _literal(self, string: Token, part: slice) -> str:
        prefix, text = string.prefix or b"", self.scanner.data[part]
        if prefix not in (b"", b"r", b"u"):
            text = text.replace(b"{{", b"{").replace(b"}}", b"}")
        quote = string.text[len(prefix) :]
        # The space keeps a last backslash or quote away from the closing quote.
        code = b"r" * (b"r" in prefix) + quote + text + b" " + quote
        return str(ast.literal_eval(self._padded(code, part.start)))[:-1] if text else ""

    def _replacement(self, field: Replacement, is_template: bool) -> Iterator[ast.expr]:
        if field.conversion not in (None, b"a", b"r", b"s"):
            raise self.scanner.error("invalid conversion character", field.start)
        conversion = ord(field.conversion) if field.conversion else -1
        if field.equals is not None:
            shown = ast.Constant(self._without_comments(field.start + 1, field.code_end))
            yield self.placed(shown, field.start + 1, field.code_end)
            conversion = conversion if field.conversion or field.spec else ord("r")
        kind: Any = nodes.Interpolation if is_template else nodes.FormattedValue
        fields: dict[str, object] = {
            "value": self.expression(field.code, field.start),
            "conversion": conversion,
            "format_spec": field.spec and self._joined([field.spec], is_template=False),
        }
        if is_template:
            fields["str"] = self._without_comments(field.start + 1, field.equals or field.code_end)
        yield self.placed(kind(**fields), field.start, field.end)

    def _without_comments(self, start: int, end: int) -> str:
        code = self.scanner.data[start:end]
        for comment in reversed(self.scanner.comments):
            if start <= comment.start < end:
                code = code[: comment.start - start] + code[comment.end - start :]
        return code.decode()


def _split(tokens: Sequence[Token], sign: bytes) -> list[list[Token]]:
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == sign:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups
