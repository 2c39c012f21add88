"""Takes the extensions that Jinja2 now has built in out of every list that names them."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import REQUIRED
from fixers.source import SourceFile
from fixers.syntax.commas import remove_item

_BUILT_IN = re.compile(r"jinja2\.ext\.(autoescape|with_|AutoEscapeExtension|WithExtension)")


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files("jinja2.ext."):
        for node in file.parents:
            if isinstance(node, ast.List) and _built_in(node) and patch.role(file, node):
                # The list may be far from the `Environment`; the gate finds out whether it matters.
                patch[file].replace(node, _without_them(file.code(node)), REQUIRED)


def _built_in(items: ast.List) -> list[ast.expr]:
    return [n for n in items.elts if _BUILT_IN.fullmatch(str(getattr(n, "value", "")))]


def _without_them(code: str) -> str:
    file = SourceFile("", code.encode())
    items = next(node for node in file.parents if isinstance(node, ast.List))
    if not (found := _built_in(items)):
        return code
    return _without_them(file.patched([remove_item(file, items.elts, 1, found[0])]).decode())
