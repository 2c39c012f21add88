"""Finds where strings, brackets and comments start and end, by the rules of Python 3.14.

Before Python 3.12, `tokenize` ends an f-string at the first quote of its kind. LibCST and parso
refuse some valid 3.14. This judges no syntax: that is left to `ast.parse`.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

_TOKEN = re.compile(
    rb"(?:[ \t\f]|\\\n)*+(?P<token>#[^\n]*|(?i:[bft]r?|r[bft]?|u)?(?P<quote>\"{3}|'{3}|[\"'])"
    rb"|[\w\x80-\xff]+|[=!<>]=|\*\*|.)",
    re.DOTALL,
)


class Token(NamedTuple):
    """A word, a sign, a whole string or a whole pair of brackets. Offsets count bytes."""

    text: bytes
    """Of a string only the prefix and quote, and of brackets the first."""
    start: int
    end: int
    inside: Sequence["Token"] = ()
    parts: Sequence["slice | Replacement"] = ()
    """Of a string: its literal text and its replacement fields."""

    @property
    def prefix(self) -> bytes | None:
        """None unless this is a string."""
        return self.text.rstrip(b"\"'").lower() if self.text.endswith((b'"', b"'")) else None


class Replacement(NamedTuple):
    """`{code=!conversion:spec}` in an f-string or t-string."""

    start: int
    end: int
    code: Sequence[Token]
    equals: int | None
    code_end: int
    """Where the conversion, the spec or the closing brace starts."""
    conversion: bytes | None
    spec: Token | None


class Scanner:
    def __init__(self, text: str) -> None:
        self.data = re.sub(rb"\r\n?", b"\n", text.encode())
        self.comments: list[Token] = []
        self.tokens: list[Token] = []
        """Those outside all brackets, line ends too, up to the first string that is broken."""
        self._starts = [0, *(match.end() for match in re.finditer(b"\n", self.data))]
        self._at = 0
        with suppress(SyntaxError, RecursionError):
            self.tokens.extend(iter(self._next, None))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, as `ast` counts them."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def error(self, message: str, offset: int) -> SyntaxError:
        line, column = self.position(offset)
        return SyntaxError(message, ("<unknown>", line, column + 1, None))

    def _next(self) -> Token | None:
        while match := _TOKEN.match(self.data, self._at):
            token = Token(match["token"], *match.span("token"))
            self._at = token.end
            if match["quote"]:
                parts = list(self._parts(token, match["quote"], match["quote"]))
                self._at += len(match["quote"])
                return token._replace(parts=parts, end=self._at)
            if token.text in (b"(", b"[", b"{"):
                return token._replace(inside=self._until(b")", b"]", b"}")[0], end=self._at)
            if not token.text.startswith(b"#"):
                return token
            self.comments.append(token)
        return None

    def _until(self, *ends: bytes) -> tuple[list[Token], Token]:
        """The tokens before the first of `ends`, and that one."""
        found = []
        while (token := self._next()) and token.text not in ends:
            found += [token] if token.text != b"\n" else []
        if token is None:
            raise self.error("a bracket was never closed", self._at)
        return found, token

    def _parts(self, opening: Token, quote: bytes, end: bytes) -> Iterator[slice | Replacement]:
        """Reads a string up to its quote, or a format spec up to its brace."""
        prefix = opening.prefix or b""
        has_fields = b"f" in prefix or b"t" in prefix
        stop = quote + (rb"|\n" if len(quote) == 1 else b"") + (rb"|[{}]" if has_fields else b"")
        skipped = rb"\\[^{}]" if b"r" in prefix or not has_fields else rb"\\N\{[^}]*\}|\\[^{}]"
        skipped += rb"|\{\{|\}\}" if end == quote else b""
        literal = re.compile(rb"(?:%b|(?!%b).)*+" % (skipped, stop), re.DOTALL)
        while match := literal.match(self.data, self._at):
            yield slice(*match.span())
            self._at = match.end()
            if self.data.startswith(end, self._at):
                return
            if not self.data.startswith(b"{", self._at):
                raise self.error("a string was never closed", opening.start)
            yield self._replacement(opening, quote)

    def _replacement(self, opening: Token, quote: bytes) -> Replacement:
        start = self._at
        self._at += 1
        code, sign = self._until(b"!", b":", b"}")
        equals = code.pop().start if code and code[-1].text == b"=" else None
        code_end, conversion, spec = sign.start, None, None
        if sign.text == b"!":
            letters, sign = self._until(b":", b"}")
            conversion = self.data[code_end + 1 : letters[-1].end] if letters else b""
        if sign.text == b":":
            parts = list(self._parts(opening, quote, b"}"))
            spec = Token(opening.text, sign.start, self._at, parts=parts)
            self._at += 1
        return Replacement(start, self._at, code, equals, code_end, conversion, spec)


def comments(text: str) -> dict[int, str]:
    """Each comment, with its `#`, by line."""
    scanner = Scanner(text)
    return {scanner.position(one.start)[0]: one.text.decode() for one in scanner.comments}
