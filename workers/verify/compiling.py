"""What Python's compiler says of a file, and its doctests. None of the file's code runs."""

import re
import warnings
from collections import Counter

from fixers.parsing import compile_module
from fixers.source import SourceFile


def compile_error(file: SourceFile) -> str | None:
    return _compiled(file)[0]


def objects_to(file: SourceFile, line: int) -> bool:
    """Whether the compiler refuses the file, or warns of the statement at `line`."""
    error, warned = _compiled(file)
    return error is not None or file.statement_at(line) in map(file.statement_at, warned)


def _compiled(file: SourceFile) -> tuple[str | None, list[int]]:
    """The error, and the lines with a warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            compile_module(file.data, file.text, file.path)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return str(error), []
    return None, [warning.lineno for warning in caught or ()]


def doctests(file: SourceFile) -> Counter[str]:
    """The output that each of a file's doctests expects."""
    found = re.findall(
        r"^[ \t]*>>> .*\n((?:(?![ \t]*(?:>>>|\"{3}|'{3})).*\S.*\n)*)", file.text, re.M
    )
    return Counter(" ".join(output.split()) for output in found)
