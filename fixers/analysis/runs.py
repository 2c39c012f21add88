"""The one question that shared analysis asks of a lab, so that the gate can answer it too."""

from collections.abc import Sequence
from typing import Protocol

from fixers.lab import Findings, Probe
from fixers.proposal import Edit


class RunsTests(Protocol):
    def trial(
        self, edits: Sequence[Edit] = (), tests: Sequence[str] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        """As `Lab.trial`."""
