"""What a retest is asked, and what it answers. Prose is plain text, with `backticks` for code."""

from typing import Literal

from fixers.frozen import Frozen
from fixers.waivers.options import WaiverOptions
from workers.runner.trial import Project
from workers.waivers.waiver import Waiver

RetestStatus = Literal[
    "passes", "fails", "flaky", "skipped", "vanished", "clashes", "blocked", "too_slow", "untried"
]


class WaiverToRetest(Frozen):
    waiver: Waiver
    passes: int
    slow_passes: int
    """In place of `passes`, if the test turns out to be slow."""
    gpus: int | None = None
    timeout: float | None = None
    """Seconds for one run."""


class RetestRequest(Frozen):
    project: Project
    commit: str
    options: WaiverOptions
    marks: bool
    """Whether marks in code count as waivers."""
    candidates: tuple[WaiverToRetest, ...]
    """Most urgent first."""
    slow_seconds: float
    budget: float
    """Seconds for them all. A waiver that alone would take more is too slow."""
    spent: float = 0
    """The part of the budget that earlier requests have used."""
    suite: tuple[str, ...] = ()
    """pytest arguments that select tests which no removal may break."""

    @property
    def gpus(self) -> int:
        return max(candidate.gpus or 1 for candidate in self.candidates)


class Tally(Frozen):
    """How one waiver's tests did on one machine."""

    finding: RetestStatus
    platform: str
    """`CPU`, or the GPU's full name."""
    runs: int = 0
    passed: int = 0
    seconds: float = 0
    slow: bool = False
    detail: str = ""
    """The error, the reason for a skip, or the obstacle."""
    failing: tuple[str, ...] = ()
    beside: int = 0
    """The other tests of its file with which it passed in one process."""


class Retests(Frozen):
    tallies: tuple[Tally, ...]
    """One for each candidate, in their order."""
    seconds: float
