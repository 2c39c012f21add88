"""What a CI run's report says, whether it is a log or JUnit XML."""

from typing import NamedTuple


class FailedCase(NamedTuple):
    test: str
    error: str | None
    text: str
    """The traceback."""
    output: str = ""
    seconds: float | None = None


class CiRun(NamedTuple):
    failures: list[FailedCase]
    properties: str
    """The suites' names and properties, as `name: value` lines."""
    warnings: tuple[str, ...] = ()
    """Where `failures` differs from pytest's own count."""
