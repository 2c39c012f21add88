"""Repeats a repair in the functions of its file that the failing test does not run."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from fixers.analysis.nodes import nodes_in
from fixers.analysis.twins import functions_not_run
from fixers.small_bug.repairs import repairs
from fixers.small_bug.statement import Repair


def twins(repair: Repair) -> Iterator[Repair]:
    """A mere guess is not repeated: the same code may well be right elsewhere."""
    suspect, file = repair.suspect, repair.suspect.file
    if not (repair.from_code or repair.is_harmless):
        return
    others = set(functions_not_run(file, suspect.failure)) - {suspect.function}
    for statement in nodes_in(file.tree, ast.stmt):
        if file.function_at(statement.lineno) in others:
            found = repairs(replace(suspect, statement=statement, frame=None))
            alike = (one for one in found if one.fault == repair.fault)
            yield from (one for one in alike if one.is_harmless or _change(one) == _change(repair))


def _change(repair: Repair) -> list[tuple[str, str]]:
    """The old and the new text. For an insertion, the old text is its whole statement."""
    file, statement = repair.suspect.file, repair.suspect.statement
    return [(file.text[e.start : e.end] or file.code(statement), e.text) for e in repair.edits]
