"""A patch as the checks read it: any files added, changed, moved or deleted. None of it runs."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

from fixers.problem import Lines
from fixers.source import Source, SourceFile
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, body_lines, first_line
from workers.git import Change

MAX_BYTES = 2**20
"""A larger file is not read."""
_SHARE_KEPT_BY_A_MOVE = 0.5
_LINK = "120000"


class LineRanges(NamedTuple):
    """The lines that one change removes, and those that it puts in their place."""

    old: range
    new: range


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    state: Literal["added", "deleted", "renamed", "changed"]
    old: SourceFile
    new: SourceFile
    """With `old`, empty where the file is absent, binary, a link or too large."""
    is_text: bool

    @property
    def is_test(self) -> bool:
        return self.new.is_test

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    @property
    def is_read(self) -> bool:
        """Whether it is Python whose lines are known."""
        return self.is_python and self.is_text

    @property
    def is_parsed(self) -> bool:
        return self.is_read and self.old.tree is not None and self.new.tree is not None

    @cached_property
    def hunks(self) -> list[LineRanges]:
        old, new = self.old.lines, self.new.lines
        return [
            LineRanges(range(a + 1, b + 1), range(c + 1, d + 1))
            for tag, a, b, c, d in SequenceMatcher(None, old, new, len(new) > 2000).get_opcodes()
            if tag != "equal"
        ]

    @cached_property
    def added_lines(self) -> frozenset[int]:
        return frozenset(line for hunk in self.hunks for line in hunk.new)

    @cached_property
    def removed_lines(self) -> frozenset[int]:
        """By their numbers in the old file."""
        return frozenset(line for hunk in self.hunks for line in hunk.old)

    @property
    def added(self) -> int:
        return len(self.added_lines)

    @property
    def removed(self) -> int:
        return len(self.removed_lines)

    def new_line(self, old_line: int) -> int:
        """Where a line of the old file is now; for one that is gone, where its hunk starts."""
        shift = 0
        for old, new in self.hunks:
            if old_line < old.stop:
                return new.start if old_line in old else old_line + shift
            shift = new.stop - old.stop
        return old_line + shift

    def gained(self, matches: Callable[[SourceFile, ast.AST], bool]) -> list[ast.AST]:
        """The new file's nodes that match and are new, if more nodes match than before."""
        old, new = ([n for n in f.parents if matches(f, n)] for f in (self.old, self.new))
        known = set(map(ast.dump, old))
        more = len(new) - len(old)
        return ([n for n in new if ast.dump(n) not in known] or new[-more:]) if more > 0 else []

    @cached_property
    def old_functions(self) -> dict[str, Function]:
        return functions_in(self.old) if self.is_python else {}

    @cached_property
    def new_functions(self) -> dict[str, Function]:
        return functions_in(self.new) if self.is_python else {}

    @cached_property
    def functions(self) -> dict[str, list[str]]:
        """The qualified names of the functions, by what happened to them."""
        old, new = self.old_functions, self.new_functions
        found = {
            "adds": [name for name in new if name not in old],
            "changes": [n for n in new if n in old and ast.dump(old[n]) != ast.dump(new[n])],
            "removes": [name for name in old if name not in new],
        }
        return {verb: names for verb, names in found.items() if names}

    @cached_property
    def code_lines(self) -> dict[int, range]:
        """Each new line of code, with the lines of its statement: any of them shows that it ran."""
        statements = {line: node for node in _statements(self.new) for line in _span(node)}
        return {
            line: _span(statements[line])
            for hunk in self.hunks
            for line in hunk.new
            if line in statements
            and not _leaves_no_trace(statements[line])
            and self.new.lines[line - 1].lstrip()[:1] not in ("", "#")
        }

    def is_run_by(self, executed: Lines) -> bool:
        """Whether a test ran a changed line, or a function that has changed."""
        ran = set(executed.get(self.path, ()))
        functions = (self.new_functions[name] for name in self.functions.get("changes", ()))
        spans = (*self.code_lines.values(), *map(body_lines, functions)) if ran else ()
        return any(not ran.isdisjoint(span) for span in spans)

    def not_run(self, executed: Lines) -> list[str]:
        """The stretches of new code that did not run, as `4` or `7-9`."""
        ran = set(executed.get(self.path, ()))
        idle = [line for line, span in self.code_lines.items() if ran.isdisjoint(span)]
        stretches = (
            [line for _, line in stretch]
            for _, stretch in groupby(enumerate(idle), lambda pair: pair[1] - pair[0])
        )
        return [f"{s[0]}-{s[-1]}" if len(s) > 1 else f"{s[0]}" for s in stretches]


class Diff:
    def __init__(self, before: Source, changes: Sequence[Change]) -> None:
        self.changes = tuple(changes)
        self.before = before
        self.after = before.with_files({change.path: change.content for change in changes})
        self._links = {change.path for change in changes if change.mode == _LINK}
        self.files = list(self._files([change.path for change in changes]))

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes]

    @property
    def parsed(self) -> list[FileDiff]:
        """The Python files that parse on both sides."""
        return [file for file in self.files if file.is_parsed]

    def _files(self, paths: list[str]) -> Iterator[FileDiff]:
        deleted = [path for path in paths if path not in self.after]
        for path in (path for path in paths if path in self.after):
            if path in self.before:
                yield self._file(path, path, "changed")
            elif origin := self._moved_from(path, (old for old in deleted if old in self.before)):
                deleted.remove(origin)
                yield self._file(path, origin, "renamed")
            else:
                yield self._file(path, path, "added")
        yield from (self._file(path, path, "deleted") for path in deleted)

    def _moved_from(self, path: str, deleted: Iterable[str]) -> str | None:
        """The deleted file that shares most of its lines with `path`, if enough."""
        new = set(self.after.read(path).splitlines())
        olds = {old: set(self.before.read(old).splitlines()) for old in deleted}
        kept = {old: len(new & lines) / max(len(new), len(lines), 1) for old, lines in olds.items()}
        best = max(kept, key=kept.__getitem__, default=None)
        return best if best and kept[best] >= _SHARE_KEPT_BY_A_MOVE else None

    def _file(
        self, path: str, old_path: str, state: Literal["added", "deleted", "renamed", "changed"]
    ) -> FileDiff:
        sides = ((self.before, old_path), (self.after, path))
        data = [source.read(name) if name in source else b"" for source, name in sides]
        # The base's source holds no links, so one that is deleted is on neither side.
        is_link = path in self._links or not any(name in source for source, name in sides)
        is_text = not is_link and all(len(side) <= MAX_BYTES and b"\0" not in side for side in data)
        old, new = (s[n] if is_text and n in s else SourceFile(n, b"", s.is_test) for s, n in sides)
        return FileDiff(path, old_path, state, old, new, is_text)


def functions_in(file: SourceFile) -> dict[str, Function]:
    """By qualified name."""
    functions = (node for node in file.parents if isinstance(node, Function))
    return {".".join(scope_path(file, node)): node for node in functions}


def _statements(file: SourceFile) -> Iterator[ast.stmt | ast.ExceptHandler]:
    """Outer ones first."""
    nodes = file.parents if file.path.endswith(".py") else ()
    return (node for node in nodes if isinstance(node, ast.stmt | ast.ExceptHandler))


def _span(node: ast.stmt | ast.ExceptHandler) -> range:
    first = first_line(node)
    return range(first, (node.end_lineno or first) + 1)


def _leaves_no_trace(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None) | ast.Global() | ast.Nonlocal():
            return True
    return False
