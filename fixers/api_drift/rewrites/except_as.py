"""Turns Python 2's `except Error, name:` into `except Error as name:`."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import OPTIONAL, REQUIRED, Role

# With a capital, the second name is more likely a second type that lacks its parentheses.
_COMMA = re.compile(r"^[ \t]*except +(?:[\w.]+|\([\w., ]+\))( *, *)[a-z_]\w* *:", re.MULTILINE)


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files("except "):
        # The file may have a tree, as Python 3.14 reads the comma as that of a tuple.
        handlers = {node.lineno for node in file.parents if isinstance(node, ast.ExceptHandler)}
        for found in _COMMA.finditer(file.text):
            if file.tree is None or file.line_of(found.start()) in handlers:
                role: Role = REQUIRED if file is patch.error.file else OPTIONAL
                patch[file].add(file.edit(*found.span(1), " as ", role))
