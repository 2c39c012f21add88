"""What a pull request changes, read from git without running any of it."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

from fixers.problem import Lines
from fixers.source import SourceFile, is_test_path
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, first_line
from workers.git import Repository
from workers.snapshot import source_at

MAX_BYTES = 2**20
"""A larger file is only counted."""


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    state: str
    """`added`, `deleted`, `renamed` or `changed`."""
    added: int
    removed: int
    old: SourceFile
    new: SourceFile
    """With `old`, empty where the file is absent, binary or too large."""

    @property
    def is_test(self) -> bool:
        return is_test_path(self.path)

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    @property
    def is_read(self) -> bool:
        """Whether it is Python whose lines are known."""
        return self.is_python and bool(self.old.data or self.new.data or not self.added)

    @cached_property
    def new_lines(self) -> list[int]:
        old, new = self.old.lines, self.new.lines
        opcodes = SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes()
        return [
            n + 1 for tag, *_, start, end in opcodes if tag != "equal" for n in range(start, end)
        ]

    @cached_property
    def functions(self) -> dict[str, list[str]]:
        """The qualified names of the functions, by what happened to them."""
        old, new = (_functions(file) if self.is_python else {} for file in (self.old, self.new))
        found = {
            "adds": [name for name in new if name not in old],
            "changes": [name for name in new if old.get(name, new[name]) != new[name]],
            "removes": [name for name in old if name not in new],
        }
        return {verb: names for verb, names in found.items() if names}

    @cached_property
    def code_lines(self) -> dict[int, range]:
        """Each new line of code, with the lines of its statement: any of them shows that it ran."""
        statements = {line: node for node in _statements(self.new) for line in _span(node)}
        return {
            line: _span(statements[line])
            for line in self.new_lines
            if line in statements
            and not _leaves_no_trace(statements[line])
            and self.new.lines[line - 1].lstrip()[:1] not in ("", "#")
        }

    def not_run(self, executed: Lines) -> list[str]:
        """The stretches of new code that did not run, as `4` or `7-9`."""
        ran = set(executed.get(self.path, ()))
        idle = [line for line, span in self.code_lines.items() if ran.isdisjoint(span)]
        stretches = (
            [line for _, line in stretch]
            for _, stretch in groupby(enumerate(idle), lambda pair: pair[1] - pair[0])
        )
        return [f"{s[0]}-{s[-1]}" if len(s) > 1 else f"{s[0]}" for s in stretches]


class Change:
    def __init__(self, repository: Repository, base: str, head: str) -> None:
        self.before, self.after = source_at(repository, base), source_at(repository, head)
        rows = repository.run("diff-tree", "-r", "-z", "-M", "--numstat", base, head)
        self.files = list(self._files(iter(map(os.fsdecode, rows.split(b"\0")[:-1]))))

    def _files(self, fields: Iterator[str]) -> Iterator[FileChange]:
        for field in fields:
            added, removed, named = field.split("\t", 2)
            # A renamed file's two names follow in fields of their own.
            old_path, path = (named, named) if named else (next(fields), next(fields))
            is_text = added != "-"
            sides = ((self.before, old_path), (self.after, path))
            data = [source.read(p) if is_text and p in source else b"" for source, p in sides]
            fits = max(map(len, data)) <= MAX_BYTES
            old, new = (SourceFile(path, side if fits else b"") for side in data)
            counts = (int(added), int(removed)) if is_text else (0, 0)
            yield FileChange(path, old_path, self._state(old_path, path), *counts, old, new)

    def _state(self, old_path: str, path: str) -> str:
        if old_path != path:
            return "renamed"
        if (path in self.before) == (path in self.after):
            return "changed"
        return "added" if path in self.after else "deleted"


def _functions(file: SourceFile) -> dict[str, str]:
    functions = (node for node in file.parents if isinstance(node, Function))
    return {".".join(scope_path(file, node)): ast.dump(node) for node in functions}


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
