"""Tries the repairs, likeliest first, and offers one only if it stands alone."""

from collections.abc import Iterator
from typing import NamedTuple

from fixers.lab import Findings, Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.small_bug.comparison import objection
from fixers.small_bug.repairs import repairs
from fixers.small_bug.repairs.site import Repair, Site
from fixers.small_bug.suspects import Suspect, product_files, rank
from fixers.source import Source
from fixers.syntax.words import title

_MOST_SUSPECTS = 40
_MOST_TRIALS = 60
_SECONDS_FOR_TRIALS = 90
_ROUND = 12
_MOST_WITNESSES = 60
# Fewer tests through a line let too many wrong repairs pass.
_LEAST_TESTS = 3


class Candidate(NamedTuple):
    suspect: Suspect
    repair: Repair


class SmallBug:
    """Tries the classic one-line repairs on the lines that the tests point at.

    Lines are ranked by the traceback, and by which of them failing and passing tests execute. The
    repairs are for a boundary or operator, off by one, swapped arguments, a near-miss name, a
    missing `None` or empty guard, zero or empty mistaken for `None`, a missing conversion, `return`
    or import, and a tensor on the wrong device or of the wrong dtype.

    Passing tests are weak evidence for such a patch, so it is always a draft, and is offered only
    if no other repair passes too. At least three tests must run the line, unless the error itself
    names the fault. The function must give the same results as before in every test that passed,
    lose none of the statements that ran, and leave no test that runs it failing. A check that fires
    is never changed.
    """

    name = "small-bug"
    kind = Kind.GUESS

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or not (paths := product_files(problem, source)):
            return
        coverage = lab.coverage(paths)
        seconds = sum(result.seconds for result in coverage.results if result.test == problem.test)
        most = min(_MOST_TRIALS, int(_SECONDS_FOR_TRIALS / (seconds + 0.1)) + 1)
        found, tried = _passing(_candidates(problem, coverage, source), most, lab)
        writing = [f"{_new_line(one, source)} at `{one.suspect.place}`" for one in found]
        if len(found) > 1:
            lab.decline(f"Rivals pass the tests but behave differently: {', and '.join(writing)}.")
        elif found:
            ((suspect, repair),) = found
            if why := _too_few_tests(found[0]) or objection(suspect, repair.edits, source, lab):
                lab.decline(f"Writing {writing[0]} passes, but {why}.")
            else:
                yield _proposal(found[0], tried, source)
        elif tried:
            lab.decline(f"None of the {tried} likeliest one-line repairs passes the tests.")


def _candidates(failure: Failure, coverage: Findings, source: Source) -> list[Candidate]:
    found = {
        source[suspect.file.path].patched(repair.edits): Candidate(suspect, repair)
        for suspect in reversed(rank(failure, coverage, source)[:_MOST_SUSPECTS])
        for repair in repairs(Site(suspect, failure, source))
        if repair.edits
    }
    return sorted(
        (candidate for text, candidate in found.items() if text != candidate.suspect.file.data),
        key=lambda candidate: -candidate.suspect.score * candidate.repair.odds,
    )


def _passing(ranked: list[Candidate], most: int, lab: Lab) -> tuple[list[Candidate], int]:
    """The first repair that passes, among the `most` likeliest, and any rival; the number tried."""
    found: list[Candidate] = []
    tried = 0
    while not found and (batch := ranked[tried : min(tried + _ROUND, most)]):
        found, tried = _that_pass(batch, lab), tried + len(batch)
    # A rival is likeliest in the same function, however low it ranks, or among the next in rank.
    rest = ranked[tried:] if found else []
    near = [other for other in rest if other.suspect.function is found[0].suspect.function]
    rivals = list(dict.fromkeys([*near[:most], *rest[: min(_ROUND, most)]]))
    while len(found) == 1 and rivals:
        batch, rivals = rivals[:_ROUND], rivals[_ROUND:]
        found, tried = found + _that_pass(batch, lab), tried + len(batch)
    return found, tried


def _that_pass(batch: list[Candidate], lab: Lab) -> list[Candidate]:
    """The repairs that pass the failing tests, and the passing ones that run their line."""
    found = []
    for one, findings in zip(batch, lab.trials([c.repair.edits for c in batch]), strict=True):
        witnesses = one.suspect.passing[:_MOST_WITNESSES]
        if findings.passed and (not witnesses or lab.trial(one.repair.edits, witnesses).passed):
            found.append(one)
    return found


def _too_few_tests(candidate: Candidate) -> str | None:
    passing, failing = candidate.suspect.passing, candidate.suspect.failing
    if candidate.repair.is_told or len(passing) + len(failing) >= _LEAST_TESTS:
        return None
    return "too few tests run that line to tell a repair from a coincidence"


def _new_line(candidate: Candidate, source: Source) -> str:
    edit = candidate.repair.edits[0]
    file = source.after(candidate.repair.edits)[edit.path]
    start = edit.start + len(edit.text) - len(edit.text.lstrip())
    return f"`{file.lines[file.line_of(start) - 1].strip()}`"


def _proposal(candidate: Candidate, tried: int, source: Source) -> Proposal:
    suspect, repair = candidate
    function = suspect.function
    where = function.name if function else suspect.file.path
    old = suspect.file.lines[suspect.statement.lineno - 1].strip()
    notes = [
        f"Of {tried} one-line repairs that were tried, only this one passes.",
        f"{len(suspect.failing)} failing and {len(suspect.passing)} passing tests run the line.",
    ]
    if function and suspect.passing:
        notes.append(
            f"In the tests that passed, `{function.name}` returns what it did before, "
            "wherever that is the same from run to run."
        )
    return Proposal(
        fixer=SmallBug.name,
        title=title(f"Correct a line of {where}", "Correct one line"),
        root_cause=f"`{old}` at `{suspect.place}` seems to have {repair.fault}.",
        fix=f"Write {_new_line(candidate, source)}.",
        edits=repair.edits,
        doubts=("This is a guess that passes the tests: check that it is what the code means.",),
        notes=tuple(notes),
    )
