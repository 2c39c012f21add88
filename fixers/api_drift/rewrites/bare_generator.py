"""`f(x for x in xs,)` becomes `f(x for x in xs)`."""

import ast
import re
from collections.abc import Iterator

from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.lab import Lab
from fixers.proposal import Role
from fixers.source import SourceFile

_LAST_COMMA = re.compile(r"(?:\s|#[^\n]*\n)*(,)(?:\s|#[^\n]*\n)*\)")


def rewrite(patch: Patch, rule: Change, lab: Lab) -> None:
    for file in patch.files(" for "):
        for index, comma in enumerate(_commas(file, str(rule.error))):
            role: Role = "cure" if file is patch.symptom.file and not index else "companion"
            patch[file].add(file.edit(comma, comma + 1, "", role))


def _commas(file: SourceFile, complaint: str) -> Iterator[int]:
    """The parser finds one at a time. Each is blanked, so that offsets stay as they are."""
    text = file.text
    while file.tree is None:
        try:
            ast.parse(text)
            return
        except SyntaxError as error:
            if not re.search(complaint, error.msg):
                return
            end = file.offset(error.end_lineno or 1) + (error.end_offset or 1) - 1
        if not (comma := _LAST_COMMA.match(text, end)):
            return
        yield comma.start(1)
        text = f"{text[: comma.start(1)]} {text[comma.end(1) :]}"
