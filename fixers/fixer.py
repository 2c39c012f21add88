"""The protocol that a fixer follows."""

from collections.abc import Iterator
from typing import Protocol

from fixers.lab import Lab
from fixers.problem import Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source


class Fixer(Protocol):
    """A class with no constructor arguments, named in the `repair_bot.fixers` entry points.

    The first line of its docstring describes it in listings.
    """

    name: str
    kind: Kind

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        """Yield proposals, best first. Return at once for a problem of another kind."""
