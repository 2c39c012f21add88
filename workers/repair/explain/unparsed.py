"""Names the files of a failure that no fixer can read."""

from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.source import Source

_MOST_FILES = 5


def unparsed(failure: Failure, source: Source) -> list[str]:
    """A note for each file that the failing test ran, and that does not parse."""
    paths = [*(frame.path for frame in failure.frames), file_of(failure.test), *failure.executed]
    files = (source[p] for p in dict.fromkeys(paths) if p in source and p.endswith(".py"))
    notes = [f"`{f.path}` cannot be parsed: {f.syntax_error}." for f in files if f.syntax_error]
    return notes[:_MOST_FILES]
