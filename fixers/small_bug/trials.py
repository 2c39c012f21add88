"""Tries the repairs, likeliest first, until one passes; then looks for others that also do."""

from collections.abc import Sequence

from fixers.analysis.compiled import is_kernel
from fixers.analysis.suspects import rank
from fixers.lab import Culprit, Findings, Lab
from fixers.problem import Failure
from fixers.small_bug.repairs import repairs
from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.source import Source

_MOST_SUSPECTS = 40
_MOST_TRIALS = 60
# Of the tests' own time. After the first round, a less likely repair is worth less of it.
_SECONDS_FOR_TRIALS, _SECONDS_A_WEIGHT = 90, 30
_ROUND = 12
_MOST_PASSING_TESTS = 60


def passing(
    failure: Failure, coverage: Findings, source: Source, lab: Lab
) -> tuple[list[Repair], int]:
    """The repairs that pass, and the number that were tried."""
    ranked = _ranked(failure, coverage, source, lab.culprit())
    # A hang is shorter in the later run, and any other test in the one that is not traced.
    traced = {result.test: result.seconds for result in coverage.results}
    seconds = sum(min(r.seconds, traced.get(r.test, r.seconds)) for r in lab.trial().results)
    most = min(_MOST_TRIALS, int(_SECONDS_FOR_TRIALS / (seconds + 0.1)) + 1)
    # A fault that the code shows by itself is no coincidence, so only its like can rival it.
    shown = [one for one in ranked if one.from_code][:_ROUND]
    if found := that_pass(shown, lab):
        return found, len(shown)
    ranked, tried = [one for one in ranked if one not in shown], 0
    likely = [
        one
        for at, one in enumerate(ranked[:most])
        if at < _ROUND or at * seconds <= _SECONDS_A_WEIGHT * _weight(one)
    ]
    while not found and (batch := likely[tried : tried + _ROUND]):
        found, tried = that_pass(batch, lab), tried + len(batch)
    # Another repair that passes is likeliest in the same function, or among the next in rank.
    rest = ranked[tried:] if found else []
    functions = [one.suspect.function for one in found]
    near = [other for other in rest if other.suspect.function in functions]
    rivals = list(dict.fromkeys([*near[:most], *rest[: min(_ROUND, most)]]))
    if found and all(map(_is_in_a_kernel, found)):
        # Each trial compiles the kernel anew.
        lines = [one.suspect for one in found]
        rivals = sorted(rivals, key=lambda other: other.suspect not in lines)[:_ROUND]
    return found + that_pass(rivals, lab), len(shown) + tried + len(rivals)


def _is_in_a_kernel(repair: Repair) -> bool:
    function = repair.suspect.function
    return function is not None and is_kernel(repair.suspect.file, function)


def _ranked(
    failure: Failure, coverage: Findings, source: Source, culprit: Culprit | None
) -> list[Repair]:
    suspects = [
        SuspectStatement(
            failure, source, one.file, one.statement, one.frame, one.score, one.passing, one.failing
        )
        for one in rank(failure, coverage, source, culprit)[:_MOST_SUSPECTS]
    ]
    every = [repair for suspect in reversed(suspects) for repair in repairs(suspect)]
    every.sort(key=lambda repair: repair.from_code)
    found = {repair.suspect.file.patched(repair.edits): repair for repair in every}
    changing = (repair for data, repair in found.items() if data != repair.suspect.file.data)
    return sorted(changing, key=_weight, reverse=True)


def _weight(repair: Repair) -> float:
    # Coverage cannot tell a kernel's lines from the plain code around its launch.
    return repair.suspect.score * repair.odds * (1 + _is_in_a_kernel(repair))


def that_pass(batch: Sequence[Repair], lab: Lab) -> list[Repair]:
    """The repairs that pass the failing tests, and the passing ones that run their line."""
    found = []
    for one, findings in zip(batch, lab.trials([c.edits for c in batch]), strict=True):
        passed = one.suspect.passing[:_MOST_PASSING_TESTS]
        if findings.passed and (not passed or lab.trial(one.edits, passed).passed):
            found.append(one)
    return found
