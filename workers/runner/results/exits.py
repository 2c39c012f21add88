"""How a process tree ended, and what it left behind."""

from typing import NamedTuple

from workers.runner.results.records import Records


class Ending(NamedTuple):
    status: int | None
    """Negative for a signal; None if the run was stopped."""
    exceeded: str | None
    """The limit that stopped it: `time`, or a field of `Limits`."""
    peak_memory: int


class Exit(NamedTuple):
    """All that a process tree left behind."""

    ending: Ending
    records: Records
    output: str
    seconds: float
