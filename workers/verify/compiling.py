"""What Python's compiler says of a file. None of the file's code runs."""

import warnings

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
            compile(file.data, file.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError) as error:
            return str(error), []
    return None, [warning.lineno for warning in caught or ()]
