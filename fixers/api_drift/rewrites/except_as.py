"""Turns Python 2's `except Error, name:` into `except Error as name:`."""

import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import OPTIONAL, REQUIRED, Role

# With a capital, the second name is more likely a second type that lacks its parentheses.
_COMMA = re.compile(r"^[ \t]*except +(?:[\w.]+|\([\w., ]+\))( *, *)[a-z_]\w* *:", re.MULTILINE)


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files("except "):
        for found in () if file.tree else _COMMA.finditer(file.text):
            role: Role = REQUIRED if file is patch.error.file else OPTIONAL
            patch[file].add(file.edit(*found.span(1), " as ", role))
