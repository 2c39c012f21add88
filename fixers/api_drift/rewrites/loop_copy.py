"""`for key in mapping` becomes `for key in list(mapping)`."""

import ast

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import REQUIRED


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    file = patch.error.file
    if isinstance(loop := file.statement_at(patch.error.line), ast.For):
        patch[file].replace(loop.iter, f"list({file.code(loop.iter)})", REQUIRED)
        patch.note_rule(rule, file)
