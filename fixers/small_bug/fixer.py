"""Offers a one-line repair only if no other does as well, and it has no side effects."""

from collections.abc import Iterator
from difflib import ndiff

from fixers.analysis.numbers.reference import compares_with_a_reference
from fixers.analysis.suspects import product_files
from fixers.analysis.twins import untested_note
from fixers.lab import Findings, Lab
from fixers.problem import Failure, Problem
from fixers.proposal import OPTIONAL, Kind, Proposal
from fixers.small_bug.effect import RepairEffect
from fixers.small_bug.statement import Repair
from fixers.small_bug.trials import passing, that_pass
from fixers.small_bug.twins import twins
from fixers.source import Source
from fixers.syntax.names import body_lines
from fixers.syntax.words import title
from fixers.wording import listing

_MOST_COMPARED = 6
# Fewer tests through a line let too many wrong repairs pass.
_LEAST_TESTS = 3


class SmallBug:
    """Tries the classic one-line repairs on the lines that the tests point at.

    Lines are ranked by the traceback, and by which of them failing and passing tests execute. The
    repairs are for a boundary or operator, off by one, swapped arguments, a near-miss name, a
    missing `None` or empty guard, zero or empty mistaken for `None`, a missing conversion, `return`
    or import. In a Triton kernel and its launch they are also for a wrong stride or size, an unread
    parameter, a missing mask, a running value that is overwritten, a dropped last block, offsets
    that outgrow 32 bits, a block that is no power of two, a grid that is too long, a strided input,
    and a sum into uninitialised memory. After an index out of range, it first tries an upper bound
    that is a size, as in `clamp(max=num_rows)`, and a sum of which only one term wraps around.

    Passing tests are weak evidence for such a patch, so the pull request is always a draft. A
    repair is offered only if all of these hold:

    - No other repair fixes as many tests. To swap `and` and `or`, the tests must need both sides.
    - At least three tests run the line, or the error or the code itself shows the fault, or the
      test compares a kernel with a reference.
    - Every statement of the function that ran still runs, and no test that runs it still fails.
    - The function's result changes in no more passing tests than the repair fixes.
    - It does not change a check that fires.

    A fault that the code shows is also mended where the file repeats it outside the failing test.
    """

    name = "small-bug"
    kind = Kind.GUESS

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or not (paths := product_files(problem, source)):
            return
        coverage = lab.coverage(paths)
        found, tried = passing(problem, coverage, source, lab)
        best = {}
        if len(found) <= _MOST_COMPARED:
            best = _best(found, _running(found, coverage) or lab.related_tests(paths), lab)
            found = list(best)
        writing = [f"{_new_lines(one)} at `{one.suspect.place}`" for one in found]
        if len(found) > 1:
            lab.decline(f"Rivals pass the tests but behave differently: {', and '.join(writing)}.")
        elif found and (why := _objection(found[0], best[found[0]])):
            lab.decline(f"Writing {writing[0]} passes, but {why}.")
        elif found and found[0].halves and (halves := that_pass(found[0].halves, lab)):
            half = _new_lines(halves[0])
            lab.decline(f"Writing {writing[0]} passes, but so does {half}, which changes less.")
        elif found:
            yield _proposal(found[0], best[found[0]], tried)
        elif tried:
            lab.decline(f"No likely one-line repair passes the tests ({tried} tried).")


def _running(found: list[Repair], coverage: Findings) -> list[str]:
    """The tests that execute a repaired function; none if the trace cannot tell them all."""
    tests: dict[str, None] = {}
    for suspect in (one.suspect for one in found):
        if suspect.function is None or any(f.phase == "timeout" for f in coverage.failures):
            return []
        body, path = set(body_lines(suspect.function)), suspect.file.path
        running = (r for r in coverage.results if not body.isdisjoint(r.executed.get(path, ())))
        tests |= dict.fromkeys(result.test for result in running)
    return list(tests)


def _best(found: list[Repair], tests: list[str], lab: Lab) -> dict[Repair, RepairEffect]:
    """The repairs that the related tests cannot tell from the best one."""
    compared = {one: RepairEffect(one, tests, lab) for one in found}
    sound = {one: effect for one, effect in compared.items() if not effect.broken}
    best = {
        one: effect
        for one, effect in sound.items()
        if not any(effect.fixed < other.fixed for other in sound.values())
    }
    return {one: effect for one, effect in best.items() if not effect.removed} or best


def _objection(repair: Repair, effect: RepairEffect) -> str | None:
    """Why a repair that passes the tests is still not to be trusted."""
    suspect = repair.suspect
    # A kernel does not match a whole reference by chance.
    is_judged = "triton" in suspect.file.text and compares_with_a_reference(
        suspect.failure, suspect.source
    )
    is_named = repair.from_error or repair.from_code or is_judged
    if not is_named and len(suspect.passing) + len(suspect.failing) < _LEAST_TESTS:
        return "too few tests run that line to tell a repair from a coincidence"
    if effect.left_failing:
        return f"`{effect.left_failing[0]}`, which runs the same function, would still fail"
    if effect.removed:
        statement = effect.removed[0].splitlines()[0]
        return f"it merely removes behaviour: `{statement}` would no longer run"
    if len(changed := effect.changed_results) > len(effect.fixed):
        return f"it changes results in more tests than it cures, such as `{changed[0]}`"
    return None


def _new_lines(repair: Repair) -> str:
    old = repair.suspect.file
    new = repair.suspect.source.after(repair.edits)[old.path]
    written = (line[2:].strip() for line in ndiff(old.lines, new.lines) if line[0] == "+")
    return listing(written, 4)


def _proposal(repair: Repair, effect: RepairEffect, tried: int) -> Proposal:
    suspect = repair.suspect
    where = suspect.function.name if suspect.function else suspect.file.path
    old = suspect.file.lines[suspect.statement.lineno - 1].strip()
    doubts = ["This is a guess that passes the tests: check that it is what the code means."]
    notes = [
        f"Of {tried} one-line repairs that were tried, no other does as well.",
        f"{len(suspect.failing)} failing and {len(suspect.passing)} passing tests run the line.",
    ]
    if changed := effect.changed_results:
        doubts.append(
            f"`{where}` now returns something else in {len(changed)} of the tests that "
            f"passed, such as `{changed[0]}`."
        )
    elif suspect.function and suspect.passing:
        notes.append(
            f"In the tests that passed, `{where}` returns what it did before, "
            "wherever that is the same from run to run."
        )
    others = [e.model_copy(update={"role": OPTIONAL}) for one in twins(repair) for e in one.edits]
    notes += untested_note(others, suspect.source)
    return Proposal(
        fixer=SmallBug.name,
        title=title(f"Correct a line of {where}", "Correct one line"),
        root_cause=f"`{old}` at `{suspect.place}` seems to have {repair.fault}.",
        fix=f"Write {_new_lines(repair)}.",
        edits=tuple(dict.fromkeys([*repair.edits, *others])),
        doubts=tuple(doubts),
        notes=tuple(notes),
    )
