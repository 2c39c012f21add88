"""A read-only view of a repository's files, and the way to describe edits to them."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import Protocol

from fixers.parsing import parse_module
from fixers.proposal import REQUIRED, Edit, Role

_TEST_FOLDERS = frozenset({"test", "tests", "unittest", "unittests", "unit_tests"})
_TEST_FILE = re.compile(r"(test_.*|.*_tests?|tests?|conftest)\.py")
SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py|Makefile"
    r"|Jenkinsfile.*|azure-pipelines\.yml|CODEOWNERS|(site|user)customize\.py|.*\.pth)$"
    r"|(^|/)\.[^/]+|^(ci|jenkins)/"
)
"""Paths that hold settings of pytest, CI or git."""


class Located(Protocol):
    """An `ast` node that has a position."""

    lineno: int
    col_offset: int
    end_lineno: int | None
    end_col_offset: int | None


def is_test_path(path: str) -> bool:
    """A guess from the name alone. Where there is a `Source`, ask its `is_test`."""
    *folders, name = PurePosixPath(path).parts
    return bool(_TEST_FILE.fullmatch(name)) or not _TEST_FOLDERS.isdisjoint(folders)


class SourceFile:
    """One file. `text` and edits always use LF; `patched` restores the file's own bytes."""

    def __init__(
        self,
        path: str,
        data: bytes,
        is_test: Callable[[str], bool] = is_test_path,
        import_path: str = "",
    ) -> None:
        self._is_test = is_test
        self.path = path
        self.import_path = import_path or path
        """Where its relative imports start from, which may be a link to it."""
        self.data = data
        try:
            self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        except SyntaxError:
            self._encoding = "utf-8"
        self._raw = data.decode(self._encoding, "surrogateescape")
        self.text = self._raw.replace("\r\n", "\n")

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.rpartition("/")[2]

    @property
    def is_test(self) -> bool:
        """Whether it is a test or belongs to the tests. See `Source.is_test`."""
        return self._is_test(self.path)

    @cached_property
    def tree(self) -> ast.Module | None:
        """The syntax tree, or None if the file does not parse."""
        return self._parsed if isinstance(self._parsed, ast.Module) else None

    @property
    def syntax_error(self) -> str | None:
        """Why the file has no tree, if it has none."""
        return self._parsed if isinstance(self._parsed, str) else None

    @cached_property
    def _parsed(self) -> ast.Module | str:
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse_module(self.text)
        except SyntaxError as error:
            return f"{error.msg} (line {error.lineno})" if error.lineno else error.msg
        except UnicodeError:
            return f"it is not valid {self._encoding}"
        except (ValueError, RecursionError, MemoryError) as error:
            return str(error) or "it is nested too deeply"

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = ast.walk(self.tree) if self.tree else ()
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their ends; line 1 is `lines[0]`."""
        return io.StringIO(self.text, newline="").readlines()

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("[\r\n]", self.text))]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes around `node`, innermost first."""
        while parent := self.parents.get(node):
            yield parent
            node = parent

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """The statement that `node` is, or is part of."""
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost statement that spans `line`; on a one-line `if`, the `if`."""
        found = [
            node
            for node in self.parents
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ]
        return max(found, key=lambda node: (node.lineno, -node.col_offset), default=None)

    def function_at(self, line: int) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        """The innermost function that spans `line`."""
        statement = self.statement_at(line)
        around = (statement, *self.ancestors(statement)) if statement else ()
        functions = (n for n in around if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
        return next(functions, None)

    def offset(self, line: int, column: int = 0) -> int:
        """The place in `text` of an `ast` position, whose columns count UTF-8 bytes."""
        if line > len(self.lines):
            return len(self.text)
        before = self.lines[line - 1].encode(errors="surrogateescape")[:column]
        return self._starts[line - 1] + len(before.decode(errors="surrogateescape"))

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def lines_of(self, start: int, end: int) -> range:
        """The numbers of the lines that a span touches; one, if it is empty."""
        return range(self.line_of(start), self.line_of(max(start, end - 1)) + 1)

    def span(self, node: Located) -> tuple[int, int]:
        end = self.offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.offset(node.lineno, node.col_offset), end

    def code(self, node: Located) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.offset(self.line_of(offset)) : offset].strip()

    def stands_alone(self, statement: ast.stmt) -> bool:
        """Whether a statement shares its lines with nothing but a comment."""
        lines = "".join(self.lines[statement.lineno - 1 : statement.end_lineno])
        return not lines.replace(self.code(statement), "").partition("#")[0].strip()

    def edit(self, start: int, end: int, text: str, role: Role = REQUIRED) -> Edit:
        return Edit(path=self.path, start=start, end=end, text=text, role=role)

    def replace(self, node: Located, text: str, role: Role = REQUIRED) -> Edit:
        return self.edit(*self.span(node), text, role)

    def replace_lines(self, first: int, last: int, text: str, role: Role = REQUIRED) -> Edit:
        """Replace whole lines, ends included. With `last = first - 1`, insert before `first`."""
        return self.edit(self.offset(first), self.offset(last + 1), text, role)

    def edits_to(self, text: str, role: Role = REQUIRED) -> list[Edit]:
        """The whole-line edits that turn this file's text into `text`."""
        new = io.StringIO(text, newline="").readlines()
        opcodes = SequenceMatcher(None, self.lines, new, autojunk=len(new) > 2000).get_opcodes()
        return [
            self.replace_lines(first + 1, last, "".join(new[start:end]), role)
            for tag, first, last, start, end in opcodes
            if tag != "equal"
        ]

    def patched(self, edits: Iterable[Edit]) -> bytes:
        """The file's bytes after `edits`. Raises `ValueError` if they overlap or do not fit."""
        crlf = [m.start() - n for n, m in enumerate(re.finditer("\r\n", self._raw))]
        newline = "\r\n" if 2 * len(crlf) > self.text.count("\n") else "\n"
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            start, end = (at + bisect_left(crlf, at) for at in (edit.start, edit.end))
            if not done <= start <= end <= len(self._raw):
                raise ValueError(f"edits to {self.path} overlap or lie outside the file")
            pieces += [self._raw[done:start], edit.text.replace("\n", newline)]
            done = end
        return "".join([*pieces, self._raw[done:]]).encode(self._encoding, "surrogateescape")


class Source:
    """The tracked files of one tree, read on demand. Paths are relative to the repository."""

    def __init__(
        self,
        paths: Iterable[str],
        read: Callable[[str], bytes],
        is_test: Callable[[str], bool] = is_test_path,
        links: Mapping[str, str] | None = None,
    ) -> None:
        self._is_test = is_test
        self._paths = dict.fromkeys(paths)
        self._read = read
        self.links = {link: real for link, real in (links or {}).items() if real in self._paths}
        """The real file for each path through a symbolic link. Such a path is not in `paths`."""
        self._links_to: dict[str, list[str]] = {}
        for link, real in self.links.items():
            self._links_to.setdefault(real, []).append(link)
        self._load: Callable[[str], SourceFile] = self._file
        self._files: dict[str, SourceFile] = {}

    @classmethod
    def of(cls, texts: dict[str, str]) -> "Source":
        return cls(texts, lambda path: texts[path].encode())

    @property
    def paths(self) -> list[str]:
        return list(self._paths)

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def __getitem__(self, path: str) -> SourceFile:
        if path not in self._paths:
            raise KeyError(path)
        if path not in self._files:
            self._files[path] = self._load(path)
        return self._files[path]

    def _file(self, path: str) -> SourceFile:
        return SourceFile(path, self._read(path), self._is_test, self.import_path(path))

    def links_to(self, path: str) -> list[str]:
        """The paths that lead to a file through a symbolic link."""
        return self._links_to.get(path, [])

    def import_path(self, path: str) -> str:
        """The path that Python most likely imports a file by: that in the deepest package."""

        def depth(path: str) -> int:
            inits = (str(folder / "__init__.py") for folder in PurePosixPath(path).parents)
            return sum(init in self or init in self.links for init in inits)

        return max([path, *links], key=depth) if (links := self.links_to(path)) else path

    def read(self, path: str) -> bytes:
        """A file's bytes, without the cost of keeping a `SourceFile`."""
        return self._read(path)

    def is_test(self, path: str) -> bool:
        """Whether a file, present or not, is a test or belongs to the tests as a fake does."""
        return self._is_test(path)

    def mentioning(self, *words: str) -> Iterator[SourceFile]:
        """The Python files that hold any of `words`: a cheap filter to use before parsing."""
        needles = [word.encode() for word in words]
        for path in self._paths:
            if path.endswith(".py"):
                data = self._read(path)
                if any(needle in data for needle in needles):
                    yield self[path]

    def patched(self, edits: Sequence[Edit]) -> dict[str, bytes]:
        """The new bytes of each file that `edits` touch."""
        paths = dict.fromkeys(edit.path for edit in edits)
        return {p: self.or_empty(p).patched(e for e in edits if e.path == p) for p in paths}

    def or_empty(self, path: str) -> SourceFile:
        """A file, or an empty one in its place: an edit to that creates it."""
        return self[path] if path in self else SourceFile(path, b"", self._is_test)

    def with_tests(self, is_test: Callable[[str], bool]) -> "Source":
        """The same tree, with another way to tell its tests from its product."""
        return Source(self._paths, self._read, is_test, self.links)

    def after(self, edits: Sequence[Edit]) -> "Source":
        """The same tree with `edits` applied. Untouched files are not parsed again."""
        return self.with_files(self.patched(edits))

    def with_files(self, contents: Mapping[str, bytes | None]) -> "Source":
        """The same tree with some files written, added, or with None deleted."""
        new = {path: data for path, data in contents.items() if data is not None}
        kept = (path for path in self._paths if path not in contents or path in new)
        view = Source(
            [*kept, *new],
            lambda p: new[p] if p in new else self._read(p),
            self._is_test,
            self.links,
        )
        view._load = lambda p: view._file(p) if p in new else self[p]
        return view
