"""Chooses between a forbidden override and one that lags behind a rename."""

from fixers.analysis.overrides import forbidden, lagging
from fixers.analysis.overrides.refusal import read_refusal
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.proposal import Proposal
from fixers.source import Source


def renames(failure: Failure, source: Source, lab: Lab, fixer: str) -> list[Proposal]:
    """The renames that would make a base class accept its subclass."""
    refusal = read_refusal(failure, source)
    if refusal is None:
        return []
    return forbidden.proposals(refusal, source, lab, fixer) or lagging.proposals(
        refusal, source, lab, fixer
    )
