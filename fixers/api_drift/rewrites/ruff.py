"""Applies ruff's safe fixes to every file that the compiler warns about in the same way."""

import re
import warnings
from contextlib import suppress

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.parsing import compile_module
from fixers.proposal import OPTIONAL, REQUIRED
from fixers.source import SourceFile


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files(""):
        has_failed = file is patch.error.file
        if has_failed or (not file.is_test and _warns(file, str(rule.error))):
            for index, edit in enumerate(patch.lab.lint_fixes(file.path, rule.lint)):
                # The compiler refuses the whole file, so only its first fix is marked as required.
                role = REQUIRED if has_failed and not index else OPTIONAL
                patch[file].add(edit.model_copy(update={"role": role}))


def _warns(file: SourceFile, error: str) -> bool:
    with warnings.catch_warnings(record=True) as caught, suppress(SyntaxError, ValueError):
        warnings.simplefilter("always")
        compile_module(file.data, file.text, file.path)
    return any(re.search(error, str(warning.message)) for warning in caught)
