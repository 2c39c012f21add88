"""Moves a pattern's global flags, such as `(?s)`, to its start. They always held for all of it."""

import ast
import re
import warnings

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import REQUIRED
from fixers.source import SourceFile
from fixers.syntax.names import qualified

_FLAGS = re.compile(r"(?<![\\\[])\(\?([aiLmsux]+)\)")
_OPENING = re.compile(r"[a-zA-Z]*(\"\"\"|'''|\"|')")


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    found = [(file, node) for file in patch.files("(?") for node in _patterns(file)]
    on_the_line = [node for file, node in found if patch.error.is_at(file, node)]
    # A pattern may be compiled far from where it is written; the gate drops needless edits.
    required = on_the_line or [node for file, node in found if file is patch.error.file]
    for file, node in found:
        if role := REQUIRED if node in required or not required else patch.role(file, node):
            patch[file].replace(node, _flags_first(file, node), role)
    if not found:
        patch.lab.decline(
            f"{rule.about} This pattern is put together at run time, and whether its flags were "
            "meant for the whole or for a part is for a person to say."
        )


def _patterns(file: SourceFile) -> list[ast.expr]:
    """The whole string expressions that have flags after their start."""
    found: dict[ast.expr, None] = {}
    for node in file.parents:
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
            whole = _whole(file, node)
            is_misplaced = _FLAGS.search(text, 1 if _head(whole) is node else 0)
            if not is_misplaced or isinstance(file.parents[whole], ast.Expr):
                continue
            if _is_passed_to_re(file, whole) or _is_refused(text):
                found[whole] = None
    return list(found)


def _whole(file: SourceFile, node: ast.expr) -> ast.expr:
    for parent in file.ancestors(node):
        match parent:
            case ast.BinOp(op=ast.Add() | ast.Mod()) | ast.JoinedStr():
                node = parent
            case _:
                break
    return node


def _head(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.JoinedStr) and node.values:
        return node.values[0]
    return _head(node.left) if isinstance(node, ast.BinOp) else node


def _is_passed_to_re(file: SourceFile, node: ast.expr) -> bool:
    call = file.parents[node]
    is_first = isinstance(call, ast.Call) and call.args[:1] == [node]
    return is_first and (qualified(file, getattr(call, "func", call)) or "").startswith("re.")


def _is_refused(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(text)
    except re.error as error:
        return "global flags" in error.msg
    return False


def _flags_first(file: SourceFile, node: ast.expr) -> str:
    code = file.code(node)
    flags = f"(?{''.join(dict.fromkeys(''.join(_FLAGS.findall(code))))})"
    code = _FLAGS.sub("", code)
    if opening := _OPENING.match(code):
        return code[: opening.end()] + flags + code[opening.end() :]
    literal = next(filter(None, map(_OPENING.match, map(file.code, _literals(node)))))
    return f"{literal[0]}{flags}{literal[1]} + {code}"


def _literals(node: ast.expr) -> list[ast.expr]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Constant | ast.JoinedStr)]
