"""Waivers written in code: unconditional `skip` and `xfail` marks whose reason cites a bug."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.classes import classes_in, subclasses
from fixers.syntax.names import Function
from workers.waivers.bugs import cited_bugs
from workers.waivers.waiver import Waiver

# A built-in mark, so `--strict-markers` allows it, that does nothing without arguments.
TAG = "filterwarnings"
_NAME = re.compile(r"(?:(?:\w+\.)?mark\.|pytest\.|unittest\.|self\.)?(skip|xfail)(if|Test)?", re.I)


@dataclass(frozen=True)
class Mark:
    waiver: Waiver
    lift: Edit
    """Takes the mark's effect away."""
    removal: Edit | None
    """Deletes its lines; None if it shares them with other code."""
    tag: Edit | None = None
    """For a mark on some parameters only: in place of `lift`, lets `-m TAG` select those."""


def find_marks(source: Source) -> list[Mark]:
    tests = Source(filter(source.is_test, source.paths), source.read)
    files = tests.mentioning("skip", "xfail")
    return [_with_subclasses(mark, tests) for file in files for mark in marks_in(file)]


def _with_subclasses(mark: Mark, tests: Source) -> Mark:
    """A mark in a class also switches off the tests that its subclasses inherit."""
    path, *names = mark.waiver.test.split("::")
    owners = (cls for cls in classes_in(tests[path]) if [cls.name] == names[:1])
    children = (child for owner in owners for child in subclasses(tests, owner))
    more = ("::".join([child.file.path, child.name, *names[1:]]) for child in children)
    return replace(mark, waiver=replace(mark.waiver, targets=(mark.waiver.test, *more)))


def marks_in(file: SourceFile) -> list[Mark]:
    if file.path.endswith("conftest.py") or not cited_bugs(file.text) or file.tree is None:
        return []
    marks = _marks_under(file, file.tree, file.path)
    return sorted(marks, key=lambda mark: mark.lift.start)


def _marks_under(file: SourceFile, scope: ast.Module | ast.ClassDef, test: str) -> Iterator[Mark]:
    for node in scope.body:
        if isinstance(node, ast.Assign) and file.code(node.targets[0]) == "pytestmark":
            yield from _listed(file, node, node.value, test)
        elif isinstance(node, ast.ClassDef):
            yield from _decorating(file, node, f"{test}::{node.name}")
            yield from _marks_under(file, node, f"{test}::{node.name}")
        elif isinstance(node, Function) and node.name.startswith("test"):
            yield from _decorating(file, node, f"{test}::{node.name}")
            yield from _called(file, node, f"{test}::{node.name}")


def _decorating(file: SourceFile, node: ast.ClassDef | Function, test: str) -> Iterator[Mark]:
    for decorator in node.decorator_list:
        if waiver := _waiver(file, decorator, test):
            if removal := _whole_lines(file, decorator, before="@"):
                yield Mark(waiver, removal, removal)
            continue
        for keyword in ast.walk(decorator):
            if isinstance(keyword, ast.keyword) and keyword.arg == "marks":
                yield from _listed(file, keyword, keyword.value, test)


def _listed(
    file: SourceFile, holder: ast.Assign | ast.keyword, value: ast.expr, test: str
) -> Iterator[Mark]:
    """The marks of `pytestmark = …` or `marks=…`, each of which holds one mark or a list."""
    items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
    for item in items:
        waiver = _waiver(file, item, test)
        if waiver and isinstance(item, ast.Call) and isinstance(item.func, ast.Attribute):
            removal = _whole_lines(file, holder if len(items) == 1 else item)
            lift = file.replace(item, "[]" if item is value else "*[]")
            tag = file.replace(item, f"{file.code(item.func.value)}.{TAG}()")
            yield Mark(waiver, lift, removal, tag if isinstance(holder, ast.keyword) else None)


def _called(file: SourceFile, function: Function, test: str) -> Iterator[Mark]:
    """`pytest.skip(…)` under no condition. With no code after it, there is no test to enable."""
    for statement in function.body[:-1]:
        if isinstance(statement, ast.Expr) and (waiver := _waiver(file, statement.value, test)):
            yield Mark(waiver, file.replace(statement, "pass"), _whole_lines(file, statement))


def _waiver(file: SourceFile, call: ast.expr, test: str) -> Waiver | None:
    if not isinstance(call, ast.Call) or not (name := _NAME.fullmatch(file.code(call.func))):
        return None
    reason = _unconditional_reason(file, call)
    if not reason or not (bugs := cited_bugs(reason)):
        return None
    return Waiver(
        path=file.path,
        line=call.lineno,
        text=" ".join(file.code(call).split()),
        test=test,
        targets=(test,),
        action=name[1].upper(),
        reason=reason,
        bugs=bugs,
    )


def _unconditional_reason(file: SourceFile, call: ast.Call) -> str | None:
    wanted = ("reason", "msg", "condition", None)
    given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg in wanted)]
    # A condition is one more argument, whether it is code or a string; `True` is none.
    rest = [node for node in given if file.code(node) != "True"]
    if len(rest) == 1 and isinstance(rest[0], ast.Constant) and isinstance(rest[0].value, str):
        return rest[0].value
    return None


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
