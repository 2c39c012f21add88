"""Doubles the backslash of an unknown escape in a replacement, which used to stand for itself."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import REQUIRED
from fixers.syntax.calls import argument
from fixers.syntax.names import last_name, qualified

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    file = patch.error.file
    for call in file.parents:
        if isinstance(call, ast.Call) and last_name(call) in ("sub", "subn"):
            is_function = (qualified(file, call.func) or "").startswith("re.")
            match argument(call, "repl", int(is_function)):
                case ast.Constant(str(text)) as node if patch.error.is_at(file, call):
                    if (new := _ESCAPE.sub(_doubled, text)) != text:
                        patch[file].replace(node, _literal(new, file.code(node)[-1]), REQUIRED)


def _doubled(escape: re.Match[str]) -> str:
    is_unknown = escape[1].isascii() and escape[1].isalpha() and escape[1] not in "abfgnrtv"
    return "\\" + escape[0] if is_unknown else escape[0]


def _literal(text: str, quote: str) -> str:
    return f"r{quote}{text}{quote}" if text.isprintable() and quote not in text else repr(text)
