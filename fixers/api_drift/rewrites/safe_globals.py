"""Lets one `torch.load` read the plain data classes that it was refused, and nothing else."""

import re
import textwrap

from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.drift.sites import sites_in
from fixers.lab import Lab

# Unpickling these runs no code of the file's choosing.
_PLAIN_DATA = re.compile(
    r"argparse\.Namespace|datetime\.\w+|decimal\.Decimal|fractions\.Fraction|uuid\.UUID"
    r"|types\.SimpleNamespace|pathlib\.(Pure)?(Posix|Windows)Path"
)
_REFUSED = re.compile(r"Unsupported global: GLOBAL ([\w.]+)")
_MOST_CLASSES = 4


def rewrite(patch: Patch, rule: Change, lab: Lab) -> None:
    allowed: list[str] = []
    message = patch.symptom.text
    while refused := _REFUSED.search(message):
        if not _PLAIN_DATA.fullmatch(refused[1]) or len(allowed) == _MOST_CLASSES:
            return
        allowed.append(refused[1])
        attempt = Patch(patch.symptom, patch.source)
        if not _allow(attempt, rule, allowed):
            return
        failures = lab.trial(attempt[patch.symptom.file].edits(patch.symptom)).failures
        message = " ".join(raised.message for failure in failures for raised in failure.chain)
    if allowed:
        _allow(patch, rule, allowed)


def _allow(patch: Patch, rule: Change, classes: list[str]) -> bool:
    symptom, file = patch.symptom, patch.symptom.file
    sites = [s for s in sites_in(patch.source, file, rule, symptom) if symptom.is_at(file, s.node)]
    statement = file.statement_at(symptom.line)
    if not sites or not statement or hasattr(statement, "body"):
        return False
    template = f"torch.serialization.safe_globals([{', '.join(classes)}])"
    scope = patch[file].render(template, {}, sites[0].node, None, ())
    first, last = statement.lineno, statement.end_lineno or 0
    indent = file.indent(first)
    body = textwrap.indent(
        "".join(file.lines[first - 1 : last]), "\t" if "\t" in indent else "    "
    )
    patch[file].add(file.replace_lines(first, last, f"{indent}with {scope}:\n{body}"))
    patch.follow(rule, file)
    return True
