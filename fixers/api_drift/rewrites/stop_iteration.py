"""Ends a generator with `return` where it let `StopIteration` escape."""

import ast
import textwrap

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.source import SourceFile
from fixers.syntax.names import Function, is_generator, last_name


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    frames = [f for f in patch.error.raised.frames if f.in_repository and f.path in patch.source]
    # The exception's frames start at the generator that it escaped from.
    file = patch.source[frames[0].path]
    failed = file.statement_at(frames[0].line)
    if not failed or not _ends_generator(file, failed):
        return
    if not isinstance(failed, ast.Raise):
        _catch(patch, file, failed)
    for other in dict.fromkeys([file, *patch.files("StopIteration")]):
        for node in _stops(other):
            if failed not in other.ancestors(node):
                role: Role = REQUIRED if node is failed else OPTIONAL
                patch[other].replace(node, _return(other, node), role)


def _stops(file: SourceFile) -> list[ast.Raise]:
    raises = (node for node in file.parents if isinstance(node, ast.Raise))
    return [n for n in raises if last_name(n.exc) == "StopIteration" and _ends_generator(file, n)]


def _return(file: SourceFile, node: ast.Raise) -> str:
    values = node.exc.args if isinstance(node.exc, ast.Call) else []
    return f"return {file.code(values[0])}" if values else "return"


def _ends_generator(file: SourceFile, statement: ast.stmt) -> bool:
    """Whether `StopIteration` here would leave a generator with no handler seeing it."""
    for parent in file.ancestors(statement):
        if isinstance(parent, Function):
            return is_generator(parent)
        if isinstance(parent, ast.Try) and statement in parent.body:
            caught = {last_name(n) for h in parent.handlers for n in ast.walk(h.type or h)}
            if caught & {"StopIteration", "Exception"} or not all(h.type for h in parent.handlers):
                return False
        statement = parent if isinstance(parent, ast.stmt) else statement
    return False


def _catch(patch: DriftPatch, file: SourceFile, statement: ast.stmt) -> None:
    indent, code = file.indent(statement.lineno), file.code(statement)
    if statement.col_offset != len(indent) or '"""' in code or "'''" in code or code[:4] == "elif":
        return
    step = "\t" if "\t" in indent else "    "
    first, last = statement.lineno, statement.end_lineno or 0
    body = textwrap.indent("".join(file.lines[first - 1 : last]).rstrip("\n"), step)
    text = f"{indent}try:\n{body}\n{indent}except StopIteration:\n{indent}{step}return\n"
    patch[file].add(file.replace_lines(first, last, text))
