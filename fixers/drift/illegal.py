"""Deletes the punctuation that a newer Python's parser refuses."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from fixers.drift.patch import Patch
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.source import SourceFile

Span = tuple[int, int]
Surplus = Callable[[str, int, int], list[Span]]
"""What to delete from a text, given the start and end of what the parser complains of."""


def delete_illegal(
    patch: Patch, files: Iterable[SourceFile], complaint: str, surplus: Surplus
) -> None:
    for file in files:
        for index, spans in enumerate(_faults(file, complaint, surplus)):
            role: Role = REQUIRED if file is patch.symptom.file and not index else OPTIONAL
            patch[file].add(*(file.edit(start, end, "", role) for start, end in spans))


def _faults(file: SourceFile, complaint: str, surplus: Surplus) -> Iterator[list[Span]]:
    """The parser finds one at a time. Each is blanked, so that offsets stay as they are."""
    text = file.text
    while file.tree is None:
        try:
            ast.parse(text)
            return
        except SyntaxError as error:
            if not re.search(complaint, error.msg):
                return
            first = file.offset(error.lineno or 1) + (error.offset or 1) - 1
            last = file.offset(error.end_lineno or 1) + (error.end_offset or 1) - 1
        if not (spans := surplus(text, first, last)):
            return
        yield spans
        for start, end in spans:
            text = text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]
