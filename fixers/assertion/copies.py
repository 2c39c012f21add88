"""Finds the copies of a widened check, and widens those whose code handles the state too."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from fixers.analysis.checks import checks_in
from fixers.assertion.evidence import Intent
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import SourceFile


def with_copies(proposal: Proposal, way: list[Intent]) -> Proposal:
    """Widen the copies whose own code handles the state too, and name those that stay."""
    edits, notes = list(proposal.edits), []
    for file, copy in _copies(way[0]):
        place = f"{file.path}:{copy.lineno}"
        if copied := _copied(proposal, way, file, copy):
            edits += copied
            notes.append(f"The same check at {place} is widened too: its code handles the state.")
        else:
            notes.append(f"Before this patch, the same condition also stood at {place}.")
    return proposal.model_copy(
        update={"edits": tuple(edits), "notes": (*proposal.notes, *notes[:5])}
    )


def _copies(intent: Intent) -> Iterator[tuple[SourceFile, ast.Assert | ast.If]]:
    check = intent.check
    code = check.file.code(check.condition)
    for file in intent.context.source.mentioning(code):
        for other in () if file.is_test else checks_in(file):
            is_alike = not other.is_else and file.code(other.test).removeprefix("not ") == code
            if is_alike and other.node is not check.statement:
                yield file, other.node


def _copied(
    proposal: Proposal, way: list[Intent], file: SourceFile, copy: ast.Assert | ast.If
) -> list[Edit]:
    check = way[0].check
    if file is not check.file or file.code(copy) != file.code(check.statement):
        return []
    there = check._replace(statement=copy, condition=copy.test, line=copy.lineno, caller=None)
    intents = [Intent(replace(each.context, check=there), each.option) for each in way]
    if not all(each.handlers for each in intents):
        return []
    start, end = file.span(check.statement)
    shift = file.span(copy)[0] - start
    return [
        file.edit(edit.start + shift, edit.end + shift, edit.text, OPTIONAL)
        for edit in proposal.edits
        if edit.path == file.path and start <= edit.start <= end
    ]
