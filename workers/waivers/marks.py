"""Waivers written in code: unconditional `skip` and `xfail` marks that cite a bug."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fixers.proposal import OPTIONAL, Edit
from fixers.source import Located, Source, SourceFile
from fixers.syntax.classes import classes_in, subclasses
from fixers.syntax.commas import remove_item
from fixers.syntax.imports import spelling
from fixers.syntax.names import Function, resolve
from workers.waivers.bugs import cited_bugs
from workers.waivers.mark_meaning import comments_at, first_comment_line, meaning_of
from workers.waivers.waiver import Waiver

# A built-in mark, so `--strict-markers` allows it, that does nothing without arguments.
TAG = "filterwarnings"
_ALIAS = re.compile(
    r"^(?!pytestmark)(\w+)(?::[^=\n]+)? = [\s(]*[\w.]*\.(?:skip|xfail)", re.MULTILINE
)


@dataclass(frozen=True)
class Mark:
    waiver: Waiver
    lift: Edit
    """Takes the mark's effect away."""
    removal: Edit | None
    """Deletes it; None if that needs a person."""
    tag: Edit | None = None
    """For a mark on some parameters only: in place of `lift`, lets `-m TAG` select those."""


class LeftMark(NamedTuple):
    """A `skip` or `xfail` mark that is no waiver, and so is never retested."""

    path: str
    line: int
    test: str
    why: str


def find_marks(source: Source) -> tuple[list[Mark], list[LeftMark]]:
    tests = Source(filter(source.is_test, source.paths), source.read)
    words = ["skip", "xfail"]
    words += [name for file in tests.mentioning(*words) for name in _ALIAS.findall(file.text)]
    readers = [_MarkReader(tests, file) for file in tests.mentioning(*dict.fromkeys(words))]
    marks = [mark for reader in readers for _, mark in sorted(reader.marks.items())]
    return marks, sorted(left for reader in readers for left in reader.left.values())


class _MarkReader:
    """The marks of one file, by their offset: a list of parameters may serve several tests."""

    def __init__(self, tests: Source, file: SourceFile) -> None:
        self._tests, self._file = tests, file
        self.marks: dict[int, Mark] = {}
        self.left: dict[int, LeftMark] = {}
        if file.syntax_error:
            why = f"The file cannot be parsed, so its marks were not read: {file.syntax_error}."
            line = file.line_of(max(0, *map(file.text.find, ("skip", "xfail"))))
            self.left[0] = LeftMark(file.path, line, file.path, why)
        if file.tree and file.name != "conftest.py":
            self._read_scope(file.tree, file.path)
        for keyword in _marks_keywords(file.tree):
            self._read_list(keyword, "")

    def _read_scope(self, scope: ast.Module | ast.ClassDef, test: str) -> None:
        for node in scope.body:
            if isinstance(node, ast.Assign) and self._file.code(node.targets[0]) == "pytestmark":
                self._read_list(node, test)
            elif isinstance(node, ast.ClassDef):
                self._read_decorators(node, f"{test}::{node.name}")
                self._read_scope(node, f"{test}::{node.name}")
            elif isinstance(node, Function) and node.name.startswith("test"):
                self._read_decorators(node, f"{test}::{node.name}")
                self._read_calls(node, f"{test}::{node.name}")

    def _read_decorators(self, node: ast.ClassDef | Function, test: str) -> None:
        file = self._file
        for decorator in node.decorator_list:
            if lines := _whole_lines(file, decorator, before="@"):
                self._note(decorator, decorator, test, lines, lines)
            names = (n for n in ast.walk(decorator) if isinstance(n, ast.Name))
            tables = (resolve(self._tests, file, name) for name in names)
            for code in (decorator, *(t.value for t in tables if t and t.file is file)):
                for keyword in _marks_keywords(code):
                    self._read_list(keyword, test)

    def _read_list(self, holder: ast.Assign | ast.keyword, test: str) -> None:
        """`pytestmark = …` or `marks=…`, each of which holds one mark or a list."""
        file, value = self._file, holder.value
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        call = file.parents[holder]
        off = [item for item in items if meaning_of(self._tests, file, item)]
        for item in off:
            removal = _whole_lines(file, holder if len(items) == 1 else item)
            if not removal and len(items) > 1 and len(off) == 1:
                removal = remove_item(file, items, file.span(value)[0] + 1, item, OPTIONAL)
            lift = file.replace(item, "[]" if item is value else "*[]")
            if not isinstance(call, ast.Call):
                self._note(item, item, test, lift, removal)
                continue
            if not removal and len(items) == 1:
                given: list[Located] = [*call.args, *call.keywords]
                removal = remove_item(file, given, file.span(call.func)[1] + 1, holder, OPTIONAL)
            mark = spelling(file, item, "pytest.mark") or "pytest.mark"
            if "pytest" not in file.text:
                mark = '__import__("pytest").mark'
            row = call if file.starts_line(file.span(call)[0]) else item
            self._note(item, row, test, lift, removal, file.replace(item, f"{mark}.{TAG}()"))

    def _read_calls(self, function: Function, test: str) -> None:
        """`pytest.skip(…)` under no condition. With no code after it, there is no test."""
        file = self._file
        for node in function.body[:-1]:
            if isinstance(node, ast.Expr) and re.search("skip|xfail", file.lines[node.lineno - 1]):
                lift = file.replace(node, "pass")
                self._note(node.value, node.value, test, lift, _whole_lines(file, node))

    def _note(
        self,
        node: ast.expr,
        commented: ast.expr,
        test: str,
        lift: Edit,
        removal: Edit | None,
        tag: Edit | None = None,
    ) -> None:
        """Keep `node` as a waiver or as a mark that is left, if it is a mark at all."""
        file, at = self._file, lift.start
        if known := self.marks.get(at):
            targets = dict.fromkeys([*known.waiver.targets, *filter(None, [test])])
            self.marks[at] = replace(known, waiver=replace(known.waiver, targets=tuple(targets)))
            return
        if at in self.left or not (meaning := meaning_of(self._tests, file, node)):
            return
        said = (meaning.reason, comments_at(file, commented).strip(), meaning.comments.strip())
        reason = next(filter(cited_bugs, said), "")
        reasons_to_leave = {
            "It holds only under a condition.": meaning.is_conditional,
            "It cites no bug, in its reason or in a comment.": not reason,
            "Its parameter belongs to no test of this file.": not test,
        }
        if why := next((why for why, holds in reasons_to_leave.items() if holds), None):
            self.left[at] = LeftMark(file.path, node.lineno, test or file.path, why)
            return
        if removal and reason != meaning.reason:
            removal = _with_comment(file, node, removal)
        waiver = Waiver(
            path=file.path,
            line=node.lineno,
            text=" ".join(file.code(node).split()),
            test=test,
            targets=(test, *self._inherited(test)),
            action=meaning.action,
            reason=reason,
            bugs=cited_bugs(reason),
        )
        self.marks[at] = Mark(waiver, lift, removal, tag)

    def _inherited(self, test: str) -> Iterator[str]:
        """A mark in a class also switches off the tests that its subclasses inherit."""
        _, *names = test.split("::")
        for owner in (cls for cls in classes_in(self._file) if [cls.name] == names[:1]):
            for child in subclasses(self._tests, owner):
                yield "::".join([child.file.path, child.name, *names[1:]])


def _marks_keywords(code: ast.AST | None) -> list[ast.keyword]:
    nodes = ast.walk(code) if code else ()
    return [node for node in nodes if isinstance(node, ast.keyword) and node.arg == "marks"]


def _with_comment(file: SourceFile, node: ast.expr, removal: Edit) -> Edit:
    """The comment above a mark's own lines goes too, if that is what cites the bug."""
    start = file.offset(first_comment_line(file, node))
    is_whole = removal.start == file.offset(node.lineno)
    cites = is_whole and cited_bugs(file.text[start : removal.start])
    return file.edit(start, removal.end, "", OPTIONAL) if cites else removal


def _whole_lines(
    file: SourceFile, node: ast.expr | ast.stmt | ast.keyword, before: str = ""
) -> Edit | None:
    last = node.end_lineno or node.lineno
    start, end = file.span(node)
    left = file.text[file.offset(node.lineno) : start]
    right = file.text[end : file.offset(last + 1)].partition("#")[0]
    if left.strip() != before or right.strip() not in ("", ","):
        return None
    return file.replace_lines(node.lineno, last, "", OPTIONAL)
