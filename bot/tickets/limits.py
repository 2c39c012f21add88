"""How much a ticket or a report may hold."""

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 100
"""Levels of nesting in XML."""
MAX_TESTS = 200
"""A ticket keeps its first tests: a run with more failures is one for `triage`."""
KEPT_CHARACTERS = 60_000
"""Of a longer text, half of this is kept from each end. Tests and errors are sought in all."""


def too_many(tests: int) -> tuple[str, ...]:
    """The warning for a ticket that cannot keep so many tests."""
    warning = f"Only the first {MAX_TESTS} of {tests} tests are kept: `triage` reads them all."
    return (warning,) if tests > MAX_TESTS else ()
