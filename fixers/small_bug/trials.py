"""Tries the repairs, likeliest first, until one passes and its likely rivals have been tried."""

from typing import NamedTuple

from fixers.lab import Findings, Lab
from fixers.problem import Failure
from fixers.small_bug.repairs import repairs
from fixers.small_bug.repairs.site import Repair, Site
from fixers.small_bug.suspects import Suspect, rank
from fixers.source import Source

_MOST_SUSPECTS = 40
_MOST_TRIALS = 60
_SECONDS_FOR_TRIALS = 90
_ROUND = 12
_MOST_WITNESSES = 60


class Candidate(NamedTuple):
    suspect: Suspect
    repair: Repair


def passing(
    failure: Failure, coverage: Findings, source: Source, lab: Lab
) -> tuple[list[Candidate], int]:
    """The repairs that pass, and the number that were tried."""
    ranked = _ranked(failure, coverage, source)
    seconds = sum(result.seconds for result in coverage.results if result.test == failure.test)
    most = min(_MOST_TRIALS, int(_SECONDS_FOR_TRIALS / (seconds + 0.1)) + 1)
    found: list[Candidate] = []
    tried = 0
    while not found and (batch := ranked[tried : min(tried + _ROUND, most)]):
        found, tried = _that_pass(batch, lab), tried + len(batch)
    # A rival is likeliest in the same function, however low it ranks, or among the next in rank.
    rest = ranked[tried:] if found else []
    homes = [one.suspect.function for one in found]
    near = [other for other in rest if other.suspect.function in homes]
    rivals = list(dict.fromkeys([*near[:most], *rest[: min(_ROUND, most)]]))
    return found + _that_pass(rivals, lab), tried + len(rivals)


def _ranked(failure: Failure, coverage: Findings, source: Source) -> list[Candidate]:
    found = {
        suspect.file.patched(repair.edits): Candidate(suspect, repair)
        for suspect in reversed(rank(failure, coverage, source)[:_MOST_SUSPECTS])
        for repair in repairs(Site(suspect, failure, source))
    }
    return sorted(
        (candidate for text, candidate in found.items() if text != candidate.suspect.file.data),
        key=lambda candidate: -candidate.suspect.score * candidate.repair.odds,
    )


def _that_pass(batch: list[Candidate], lab: Lab) -> list[Candidate]:
    """The repairs that pass the failing tests, and the passing ones that run their line."""
    found = []
    for one, findings in zip(batch, lab.trials([c.repair.edits for c in batch]), strict=True):
        witnesses = one.suspect.passing[:_MOST_WITNESSES]
        if findings.passed and (not witnesses or lab.trial(one.repair.edits, witnesses).passed):
            found.append(one)
    return found
