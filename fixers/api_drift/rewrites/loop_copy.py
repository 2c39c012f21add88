"""`for key in mapping` becomes `for key in list(mapping)`."""

import ast

from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.lab import Lab
from fixers.proposal import REQUIRED


def rewrite(patch: Patch, rule: Change, lab: Lab) -> None:
    file = patch.symptom.file
    if isinstance(loop := file.statement_at(patch.symptom.line), ast.For):
        patch[file].replace(loop.iter, f"list({file.code(loop.iter)})", REQUIRED)
        patch.follow(rule, file)
