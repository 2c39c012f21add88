"""Splits a commit's change to one file into lines and statements that make sense alone."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, product
from typing import NamedTuple

from fixers.analysis.compiled import is_native
from fixers.source import SourceFile
from fixers.syntax.names import Function

_ALIKE = 0.5
_MOST_PAIRS = 2500


class Hunk(NamedTuple):
    """The commit wrote `after.text[start:end]` where `old` had stood."""

    after: SourceFile
    start: int
    end: int
    old: str

    @property
    def new(self) -> str:
        return self.after.text[self.start : self.end]

    @property
    def function(self) -> Function | None:
        """The function around the hunk, or the one whose last lines it deleted."""
        return self.after.function_at(self.after.line_of(max(self.start - 1, 0)))

    @property
    def is_comment(self) -> bool:
        """Whether only comments and blank lines changed."""
        lines = (self.old + self.new).splitlines()
        is_whole = self.start == self.after.offset(self.after.line_of(self.start))
        mark = "//" if is_native(self.after.path) else "#"
        return is_whole and all(line.startswith(mark) for line in map(str.strip, lines) if line)


def hunks(before: SourceFile, after: SourceFile) -> list[Hunk]:
    matcher = SequenceMatcher(None, before.lines, after.lines, autojunk=False)
    return [
        hunk
        for tag, i, i_end, j, j_end in matcher.get_opcodes()
        if tag != "equal"
        for hunk in _split(before, range(i, i_end), after, range(j, j_end))
        if hunk.old != hunk.new
    ]


def _split(before: SourceFile, old: range, after: SourceFile, new: range) -> Iterator[Hunk]:
    """Pair the two likeliest lines of a changed block, then split what lies on either side."""
    if not old:
        for lines in _statements(after, new):
            yield Hunk(after, after.offset(lines.start + 1), after.offset(lines.stop + 1), "")
    elif not new:
        at = after.offset(new.start + 1)
        for lines in _statements(before, old):
            yield Hunk(after, at, at, _text(before, lines))
    elif pair := likeliest_pair(before.lines, old, after.lines, new):
        i, j = pair
        yield from _split(before, range(old.start, i), after, range(new.start, j))
        yield Hunk(after, after.offset(j + 1), after.offset(j + 2), before.lines[i])
        yield from _split(before, range(i + 1, old.stop), after, range(j + 1, new.stop))
    else:
        # New lines with less indentation, such as the next function, are a plain addition.
        depth = min(
            len(before.indent(i + 1)) for i in old if before.lines[i].strip() or i == old[0]
        )
        outer = (j for j in new if after.lines[j].strip() and len(after.indent(j + 1)) < depth)
        cut = next(outer, new.stop)
        while new.start < cut < new.stop and not after.lines[cut - 1].strip():
            cut -= 1
        yield Hunk(after, after.offset(new.start + 1), after.offset(cut + 1), _text(before, old))
        yield from _split(before, range(0), after, range(cut, new.stop))


def likeliest_pair(
    ours: list[str], old: range, theirs: list[str], new: range
) -> tuple[int, int] | None:
    """The two lines of a changed block of which one is most clearly an edit of the other."""
    if len(old) == len(new) == 1:
        return old[0], new[0]
    is_small = len(old) * len(new) <= _MOST_PAIRS
    pairs = product(old, new) if is_small else zip(old, new, strict=False)
    score, i, j = max(((_likeness(ours[i], theirs[j]), i, j) for i, j in pairs), default=(0, 0, 0))
    return (i, j) if score >= _ALIKE else None


def _likeness(one: str, other: str) -> float:
    ours, theirs = (re.findall(r"\w+|\S", line) for line in (one, other))
    if not ours:
        return 0
    both_return = ours[:1] == theirs[:1] == ["return"]
    same_target = ours[:2] == theirs[:2] and ours[1:2] == ["="]
    ratio = SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
    return ratio + _ALIKE * (both_return or same_target)


def _text(file: SourceFile, lines: range) -> str:
    return "".join(file.lines[lines.start : lines.stop])


def _statements(file: SourceFile, lines: range) -> Iterator[range]:
    """Split a run of lines into its outermost whole statements, if all have one indentation."""

    def is_inside(node: ast.AST) -> bool:
        if not isinstance(node, ast.stmt):
            return False
        return lines.start < node.lineno <= (node.end_lineno or 0) <= lines.stop

    whole = (n for n in file.parents if is_inside(n) and not any(map(is_inside, file.ancestors(n))))
    ends = sorted({getattr(node, "end_lineno", 0) for node in whole})
    starts = (line for line in (lines.start, *ends[:-1]) if file.lines[line].strip())
    if ends and len({file.indent(line + 1) for line in starts}) > 1:
        ends = []
    cuts = [lines.start, *ends[:-1], lines.stop]
    return (range(start, stop) for start, stop in pairwise(cuts) if start < stop)
