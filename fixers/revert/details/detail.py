"""A change smaller than a line, and the pieces of text that it is made from."""

import ast
import re
from typing import NamedTuple

from fixers.analysis.typos import common_start
from fixers.source import SourceFile
from fixers.wording import quoted

TOKEN = re.compile(r"""\d+\.\d+|\w+|[-+*/%<>=!&|^~]+|['"]{2}|\S""")


class Piece(NamedTuple):
    """A stretch of a file: a line, an entry or a token, or the code of `nodes`."""

    file: SourceFile
    start: int
    end: int
    nodes: tuple[ast.AST, ...] = ()
    """One node; or a key and its value, or a parameter and its default."""

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    def split(self, pattern: re.Pattern[str]) -> list["Piece"]:
        found = pattern.finditer(self.file.text, self.start, self.end)
        return [Piece(self.file, *match.span()) for match in found]

    def around(self, hole: "Piece", text: str) -> str:
        return self.filled([(hole, text)])

    def filled(self, holes: list[tuple["Piece", str]]) -> str:
        """Its text, with other texts in the place of some pieces of it."""
        text = self.text
        for hole, code in sorted(holes, key=lambda one: -one[0].start):
            text = text[: hole.start - self.start] + code + text[hole.end - self.start :]
        return text


class Detail(NamedTuple):
    """Writes `text` over `[start:end]` of today's file."""

    start: int
    end: int
    text: str
    says: str
    """What the culprit did there."""
    is_support: bool = False
    """Only wanted for a name that another detail uses."""
    is_ambiguous: bool = False
    """Old and new also combine the other way round, with another result."""
    formulas: tuple[str, str] | None = None
    """The old expression and the combined one, with `x` for the operand that they share."""


def described(old: str, new: str) -> str:
    was, now = (quoted(" ".join(text.split()), 60) for text in (old, new))
    if not new.strip():
        return f"{was} was dropped"
    return f"{was} became {now}" if old.strip() else f"{now} was added"


def replacing(piece: Piece, text: str) -> Detail:
    """Write `text` over a piece, but leave the tokens that both start and end with."""
    ours, theirs = (re.findall(rf"{TOKEN.pattern}|\s+", one) for one in (piece.text, text))
    head = "".join(ours[: common_start(ours, theirs)])
    ours, theirs = (tokens[common_start(ours, theirs) :][::-1] for tokens in (ours, theirs))
    tail = len("".join(ours[: common_start(ours, theirs)]))
    now, was = (one[len(head) : len(one) - tail] for one in (piece.text, text))
    is_readable = _is_balanced(was) and _is_balanced(now)
    says = described(was, now) if is_readable else described(text, piece.text)
    return Detail(piece.start + len(head), piece.end - tail, was, says)


def _is_balanced(code: str) -> bool:
    has_pairs = sum(map(code.count, "([{")) == sum(map(code.count, ")]}"))
    return has_pairs and not any(code.count(quote) % 2 for quote in "'\"")
