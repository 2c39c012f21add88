"""What one `skip` or `xfail` in code says: through aliases, and with the comments around it."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from fixers.parsing import comments
from fixers.source import Source, SourceFile
from fixers.syntax.names import dotted, qualified, resolve

_NAME = re.compile(
    r"(?:(?P<mark>(?:\w+\.)?mark\.)|pytest\.|unittest\.|self\.)?"
    r"(?P<action>skip|xfail)(?:(?P<condition>if|If|Unless)|Test)?"
)
_MOST_ALIASES = 3


class Meaning(NamedTuple):
    action: str
    reason: str
    is_conditional: bool
    comments: str = ""
    """Those at the definition of its alias."""


def meaning_of(
    tests: Source, file: SourceFile, node: ast.expr, hops: int = _MOST_ALIASES
) -> Meaning | None:
    """None if the expression is no such mark or call."""
    call = node if isinstance(node, ast.Call) else None
    home, name = file, call.func if call else node
    comments = ""
    while hops and (alias := resolve(tests, home, name)) and alias.value:
        home, name, hops = alias.file, alias.value, hops - 1
        comments += comments_at(home, name)
        if isinstance(name, ast.Call) and not call:
            file, call, name = home, name, name.func
    found = _NAME.fullmatch(qualified(home, name) or dotted(name) or "")
    if found is None:
        return None
    args = list(call.args) if call else []
    named = {keyword.arg: keyword.value for keyword in call.keywords} if call else {}
    takes_condition = found["condition"] or (found["mark"] and found["action"] == "xfail")
    condition = args.pop(0) if takes_condition and args else named.get("condition")
    is_conditional = found["condition"] == "Unless" or None in named
    is_conditional |= condition is not None and file.code(condition) != "True"
    reason = next(iter(args), None) or named.get("reason") or named.get("msg")
    text = _text(tests, file, reason) if reason else ""
    return Meaning(found["action"].upper(), text, is_conditional, comments)


def _text(tests: Source, file: SourceFile, reason: ast.expr) -> str:
    if (constant := resolve(tests, file, reason)) and constant.value:
        file, reason = constant.file, constant.value
    return str(reason.value) if isinstance(reason, ast.Constant) else file.code(reason)


def comments_at(file: SourceFile, node: ast.expr | ast.stmt) -> str:
    """The comments on a node's lines, and right above them."""
    lines = range(first_comment_line(file, node), (node.end_lineno or node.lineno) + 1)
    return "".join(f"{_comments(file.text)[n]} " for n in lines if n in _comments(file.text))


def first_comment_line(file: SourceFile, node: ast.expr | ast.stmt) -> int:
    line = node.lineno
    while line > 1 and file.lines[line - 2].lstrip().startswith("#"):
        line -= 1
    # "Regression test for #12" is about the test, and does not say why it is switched off.
    above = "".join(file.lines[line - 1 : node.lineno - 1])
    return node.lineno if "regression" in above.lower() else line


@lru_cache(maxsize=8)
def _comments(text: str) -> dict[int, str]:
    return {line: comment.removeprefix("# ") for line, comment in comments(text).items()}
