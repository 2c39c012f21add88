"""The edits that take a check out, with a comment in its place and nothing left unused."""

import ast
import textwrap

from fixers.analysis.checks import Guard
from fixers.analysis.nodes import block_of, is_inert, is_pure, nodes_in
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.imports import is_exported, remove_import
from fixers.syntax.names import Function, bindings_at

_COMMENT_WIDTH = 79


def removal(source: Source, check: Guard, why: str) -> list[Edit] | None:
    """None where the check shares its lines with other code, or the result would not parse."""
    file = check.file
    edits = _without(check, why)
    if edits is None or source.after(edits)[file.path].tree is None:
        return None
    gone = {node for part in check.parts for node in ast.walk(part)}
    return edits + _unused_bindings(source, check, gone)


def _comment(file: SourceFile, line: int, why: str) -> str:
    start = f"{file.indent(line)}# "
    lines = textwrap.wrap(why, _COMMENT_WIDTH, initial_indent=start, subsequent_indent=start)
    return "\n".join(lines) + "\n"


def _is_elif(file: SourceFile, node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and file.code(node).startswith("elif")


def _without(check: Guard, why: str) -> list[Edit] | None:
    file, node = check.file, check.node
    first, last = node.lineno, node.end_lineno or 0
    rest_of_line = file.text[file.span(node)[1] : file.offset(last + 1)].partition("#")[0]
    if not file.starts_line(file.span(node)[0]) or rest_of_line.strip():
        return None
    comment = _comment(file, first, why)
    if isinstance(node, ast.Assert) or not node.orelse:
        parent = file.parents[node]
        if block_of(parent, node) == [node] and not _is_elif(file, node):
            return _without_wrapper(check, parent, why)
        return [file.replace_lines(first, last, comment)]
    if not check.fires_when:
        return _keeping(file, node, node.body, (node.test.end_lineno or 0) + 1, comment)
    following = node.orelse[0]
    if _is_elif(file, following):
        start = file.span(following)[0] + (0 if _is_elif(file, node) else len("el"))
        return [file.edit(file.offset(first), start, comment + file.indent(first))]
    between = range(check.lines[-1] + 1, following.lineno + 1)
    header = next(n for n in between if file.lines[n - 1].lstrip().startswith("else"))
    return _keeping(file, node, node.orelse, header + 1, comment)


def _without_wrapper(check: Guard, parent: ast.AST, why: str) -> list[Edit]:
    """The check is its block's only statement: an `if` that only leads to it goes too."""
    file, node = check.file, check.node
    if isinstance(parent, ast.If) and not parent.orelse and not _is_elif(file, parent):
        wrapper = Guard(file, parent, (node,))
        if is_pure(wrapper.test):
            return _without(wrapper, why) or []
    text = f"{_comment(file, node.lineno, why)}{file.indent(node.lineno)}pass\n"
    return [file.replace_lines(node.lineno, node.end_lineno or 0, text)]


def _keeping(
    file: SourceFile, node: ast.If, block: list[ast.stmt], start: int, comment: str
) -> list[Edit] | None:
    """Replace an `if` with the one branch that can run, whose lines begin at `start`."""
    texts = (n for s in block for n in ast.walk(s) if isinstance(n, ast.Constant | ast.JoinedStr))
    if not file.starts_line(file.span(block[0])[0]) or any(n.lineno != n.end_lineno for n in texts):
        return None
    lines = file.lines[min(start, block[0].lineno) - 1 : block[-1].end_lineno]
    outer, inner = file.indent(node.lineno), file.indent(block[0].lineno)
    if _is_elif(file, node):
        lines = [f"{outer}else:\n", textwrap.indent(textwrap.dedent(comment), inner), *lines]
    else:
        lines = [
            comment,
            *(line.replace(inner, outer, 1) if line.startswith(inner) else line for line in lines),
        ]
    return [file.replace_lines(node.lineno, node.end_lineno or 0, "".join(lines))]


def _unused_bindings(source: Source, check: Guard, gone: set[ast.AST]) -> list[Edit]:
    """Remove the variables and imports that only the code in `gone` read."""
    file, edits = check.file, []
    pending = sorted(
        (n for n in gone if isinstance(n, ast.Name)), key=lambda n: (n.lineno, n.col_offset)
    )
    while pending:
        name = pending.pop()
        bound = bindings_at(file, name, name.id)
        if len(bound) != 1 or bound[0] in gone:
            continue
        scope = next(n for n in file.ancestors(bound[0]) if isinstance(n, Function | ast.Module))
        own = set(ast.walk(bound[0]))
        readers = (n for n in nodes_in(scope, ast.Name) if n.id == name.id)
        if not set(readers) <= gone | own or not (
            edit := _unbind(source, file, scope, bound[0], name.id)
        ):
            continue
        edits.append(edit)
        gone |= own
        pending += nodes_in(bound[0], ast.Name)
    return edits


def _unbind(
    source: Source, file: SourceFile, scope: ast.AST, bound: ast.AST, name: str
) -> Edit | None:
    is_global = isinstance(scope, ast.Module)
    if is_global and is_exported(source, file, name):
        return None
    if isinstance(bound, ast.alias):
        edit = remove_import(file, bound)
        # The file must not start with the blank lines that followed its only import.
        rest = file.text[edit.end :].lstrip("\n")
        return edit if edit.start else edit.model_copy(update={"end": len(file.text) - len(rest)})
    if (
        not isinstance(bound, ast.Assign | ast.AnnAssign)
        or not bound.value
        or (is_global and not name.startswith("_"))
    ):
        return None
    siblings = getattr(file.parents[bound], "body", [])
    if (
        not file.stands_alone(bound)
        or bound not in siblings[:-1]
        or not is_inert(bound.value)
        or len(getattr(bound, "targets", [0])) > 1
    ):
        return None
    return file.replace_lines(bound.lineno, bound.end_lineno or 0, "", OPTIONAL)
