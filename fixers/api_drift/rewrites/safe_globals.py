"""Lets one `torch.load` read the plain data classes that it was refused, and nothing else."""

import re
import textwrap

from fixers.drift.matches import matches_in
from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule

# Unpickling these runs no code of the file's choosing.
_PLAIN_DATA = re.compile(
    r"argparse\.Namespace|datetime\.\w+|decimal\.Decimal|fractions\.Fraction|uuid\.UUID"
    r"|types\.SimpleNamespace|pathlib\.(Pure)?(Posix|Windows)Path"
)
_REFUSED = re.compile(r"Unsupported global: GLOBAL ([\w.]+)")
_MOST_CLASSES = 4


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    allowed: list[str] = []
    message = patch.error.text
    while refused := _REFUSED.search(message):
        if not _PLAIN_DATA.fullmatch(refused[1]) or len(allowed) == _MOST_CLASSES:
            return
        allowed.append(refused[1])
        attempt = patch.fresh()
        if not _allow(attempt, rule, allowed):
            return
        failures = patch.lab.trial(attempt[patch.error.file].edits(patch.error)).failures
        message = " ".join(raised.message for failure in failures for raised in failure.chain)
    if allowed:
        _allow(patch, rule, allowed)


def _allow(patch: DriftPatch, rule: ChangeRule, classes: list[str]) -> bool:
    error, file = patch.error, patch.error.file
    matches = [s for s in matches_in(patch.source, file, rule, error) if error.is_at(file, s.node)]
    statement = file.statement_at(error.line)
    if not matches or not statement or hasattr(statement, "body"):
        return False
    template = f"torch.serialization.safe_globals([{', '.join(classes)}])"
    scope = patch[file].render(template, {}, matches[0].node, None, ())
    first, last = statement.lineno, statement.end_lineno or 0
    indent = file.indent(first)
    body = textwrap.indent(
        "".join(file.lines[first - 1 : last]), "\t" if "\t" in indent else "    "
    )
    patch[file].add(file.replace_lines(first, last, f"{indent}with {scope}:\n{body}"))
    patch.note_rule(rule, file)
    return True
