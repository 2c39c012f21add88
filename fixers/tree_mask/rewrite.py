"""A candidate patch for a mask, and the edits that write statements in a file's own layout."""

import ast
from textwrap import indent
from typing import NamedTuple

from fixers.analysis.tree_masks.replay import ReplayTarget
from fixers.proposal import REQUIRED, Edit, Role
from fixers.source import SourceFile


class MaskPatch(NamedTuple):
    title: str
    cause: str
    fix: str
    edits: list[Edit]
    target: ReplayTarget


def block(file: SourceFile, like: ast.stmt, lines: list[str]) -> str:
    """`lines`, written with four-space steps, at a statement's depth and in its file's steps."""
    own = file.indent(like.lineno)
    step = (
        own.removeprefix(file.indent(getattr(file.parents[like], "lineno", like.lineno))) or "    "
    )
    steps = (step * ((len(line) - len(line.lstrip())) // 4) + line.lstrip() for line in lines)
    return indent("".join(f"{line}\n" for line in steps), own)


def insert_before(
    file: SourceFile, statement: ast.stmt, lines: list[str], role: Role = REQUIRED
) -> Edit:
    """Above the statement's own comment too."""
    line = statement.lineno
    while file.lines[line - 2].lstrip().startswith("#"):
        line -= 1
    return file.replace_lines(line, line - 1, block(file, statement, lines), role)


def insert_after(
    file: SourceFile, statement: ast.stmt, lines: list[str], role: Role = REQUIRED
) -> Edit:
    last = statement.end_lineno or 0
    ending = "" if file.lines[last - 1].endswith("\n") else "\n"
    return file.replace_lines(last + 1, last, ending + block(file, statement, lines), role)


def replace_statements(file: SourceFile, old: list[ast.stmt], lines: list[str]) -> Edit:
    """Comments that have a line to themselves stay."""
    first, last = old[0].lineno, old[-1].end_lineno or 0
    comments = [line.strip() for line in file.lines[first:last] if line.lstrip().startswith("#")]
    return file.replace_lines(first, last, block(file, old[0], comments + lines))


def rewritten(file: SourceFile, node: ast.expr | ast.stmt, texts: dict[ast.expr, str]) -> str:
    """A node's code with some of its parts replaced."""
    start, end = file.span(node)
    code = file.text[start:end]
    for part in sorted(texts, key=file.span, reverse=True):
        first, last = file.span(part)
        code = code[: first - start] + texts[part] + code[last - start :]
    return code


def indices_of(target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """The array and all its indices, be they `[a, b]` or `[a][b]`."""
    if not isinstance(target, ast.Subscript):
        return target, []
    array, outer = indices_of(target.value)
    last = target.slice
    return array, outer + (last.elts if isinstance(last, ast.Tuple) else [last])
