"""Rebases the revert of a hunk onto today's files, whose lines may have moved or changed."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property

from fixers.analysis.typos import common_start
from fixers.proposal import Edit
from fixers.revert.hunks import Hunk, likeliest_pair
from fixers.source import Source, SourceFile
from fixers.syntax.history import scope_at, scope_path
from fixers.syntax.names import Function
from fixers.syntax.words import names_in

_TOKEN = re.compile(r"\w+|\s+|.")


class Alignment:
    """Matches a run of lines as the culprit left them with the same run today."""

    def __init__(self, then: SourceFile, old: range, now: SourceFile, new: range) -> None:
        self.then, self.old, self.now, self.new = then, old, now, new

    @cached_property
    def lines(self) -> dict[int, int]:
        """Today's index of each line that is still there, edited or not."""
        ours = [line.strip() for line in self.then.lines[self.old.start : self.old.stop]]
        theirs = [line.strip() for line in self.now.lines[self.new.start : self.new.stop]]
        found: dict[int, int] = {}
        for tag, i, i_end, j, j_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
            old, new = self.old[i:i_end], self.new[j:j_end]
            found.update(zip(old, new, strict=True) if tag == "equal" else self._pairs(old, new))
        for i in set(self.old) - set(found):
            text = ours[i - self.old.start]
            if ours.count(text) == theirs.count(text) == 1:
                found[i] = self.new[theirs.index(text)]
        return found

    def _pairs(self, old: range, new: range) -> Iterator[tuple[int, int]]:
        if pair := likeliest_pair(self.then.lines, old, self.now.lines, new):
            yield from self._pairs(range(old.start, pair[0]), range(new.start, pair[1]))
            yield pair
            yield from self._pairs(range(pair[0] + 1, old.stop), range(pair[1] + 1, new.stop))

    @cached_property
    def renames(self) -> dict[str, str]:
        """The names that later commits renamed: the new name by the old."""
        before = names_in("".join(self.then.lines[self.old.start : self.old.stop]))
        today = names_in("".join(self.now.lines[self.new.start : self.new.stop]))
        found = {}
        for i, j in self.lines.items():
            ours, theirs = (
                _TOKEN.findall(s.strip()) for s in (self.then.lines[i], self.now.lines[j])
            )
            for old, new in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
                if old not in today and new not in before and (old + new).isidentifier():
                    found[old] = new
        return found

    def renamed(self, text: str) -> str:
        return re.sub(r"\w+", lambda name: self.renames.get(name[0], name[0]), text)

    def undo(self, hunk: Hunk) -> Edit | None:
        first = self.then.line_of(hunk.start) - 1
        is_whole = hunk.start == self.then.offset(first + 1) and all(
            text.endswith("\n") for text in (hunk.old, hunk.new) if text
        )
        if is_whole and not hunk.new:
            return self._restore(hunk, first)
        if first not in self.lines:
            return None
        whole = self._replace(hunk, first) if is_whole else None
        is_one_line = "\n" not in hunk.old.rstrip("\n") + hunk.new.rstrip("\n")
        if not whole and is_one_line and hunk.old:
            return self._within(hunk, first)
        return whole

    def _reindented(self, text: str, line: int) -> str:
        """`text`, with the change of indentation that `line` has had since."""
        was, now = self.then.indent(line + 1), self.now.indent(self.lines[line] + 1)
        shared = common_start(was, now)
        return re.sub(rf"(?m)^{was[shared:]}(?=.*\S)", now[shared:], self.renamed(text))

    def _restore(self, hunk: Hunk, below: int) -> Edit | None:
        """Put deleted lines back beside a neighbour that is still there."""
        filled = [i for i in self.old if self.then.lines[i].strip()]
        above = max((i for i in filled if i < below), default=-1)
        if below in self.lines and below in filled:
            anchor, at = below, self.lines[below]
        elif above in self.lines:
            anchor, at = above, min(self.lines[above] + below - above, len(self.now.lines))
        else:
            return None
        return self.now.replace_lines(at + 1, at, self._reindented(hunk.old, anchor))

    def _replace(self, hunk: Hunk, first: int) -> Edit | None:
        start = self.lines[first]
        stop = start + hunk.new.count("\n")
        if "".join(self.now.lines[start:stop]).split() != self.renamed(hunk.new).split():
            return None
        return self.now.replace_lines(start + 1, stop, self._reindented(hunk.old, first))

    def _within(self, hunk: Hunk, line: int) -> Edit | None:
        """Undo a change inside a line, keeping later changes to the rest of that line."""
        base, wanted = (_TOKEN.findall(self.renamed(text)) for text in (hunk.new, hunk.old))
        today = _TOKEN.findall(self.now.lines[self.lines[line]])
        intact = SequenceMatcher(None, base, today, False).get_matching_blocks()
        merged = list(today)
        changes = SequenceMatcher(None, base, wanted, False).get_opcodes()
        for _, start, end, first, last in (one for one in reversed(changes) if one[0] != "equal"):
            shifts = (j - i for i, j, size in intact if size and i <= start and end <= i + size)
            if (shift := next(shifts, None)) is not None:
                merged[start + shift : end + shift] = wanted[first:last]
        at = self.lines[line] + 1
        return self.now.replace_lines(at, at, "".join(merged)) if merged != today else None


def undo_edits(hunks: Iterable[Hunk], source: Source) -> Iterator[Edit | None]:
    """The edit that undoes each hunk today; None if a later commit rewrote the same code."""
    aligned = cache(Alignment)
    for hunk in hunks:
        edits = (aligned(hunk.after, *place).undo(hunk) for place in _places(hunk, source))
        yield next(filter(None, edits), None)


def _places(hunk: Hunk, source: Source) -> Iterator[tuple[range, SourceFile, range]]:
    """Where the hunk's surroundings may be now: its function, its file, then another file."""
    then, function = hunk.after, hunk.function
    same = [source[then.path]] if then.path in source else []
    if function and then.line_of(hunk.start) <= (function.end_lineno or 0) + (not hunk.new):
        path = scope_path(then, function)
        found = _defining(same, path) or _defining(source.mentioning(f"def {path[-1]}"), path)
        if len(found) == 1:
            yield _lines_of(function), *found[0]
    for file in same:
        yield range(len(then.lines)), file, range(len(file.lines))
    text = then.lines[then.line_of(hunk.start) - 1].strip() if hunk.new else ""
    others = [f for f in source.mentioning(text) if not f.is_test] if text else []
    if len(others) == 1:
        yield range(len(then.lines)), others[0], range(len(others[0].lines))


def _defining(files: Iterable[SourceFile], path: list[str]) -> list[tuple[SourceFile, range]]:
    scopes = ((file, scope_at(file, path)) for file in files if not file.is_test)
    return [(file, _lines_of(scope)) for file, scope in scopes if isinstance(scope, Function)]


def _lines_of(function: Function) -> range:
    return range(function.lineno - 1, function.end_lineno or 0)
