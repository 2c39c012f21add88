"""Groups the failures of a CI run by their cause."""

from collections import defaultdict
from typing import NamedTuple

from bot.tickets.run import FailedCase
from fixers.problem import Frame, Raised
from workers.failures.comparison import Cause, cause_of
from workers.failures.faults import outage_in
from workers.failures.signature import innermost_frame
from workers.failures.tracebacks import innermost_cause

_SHORTEST_PREFIX = 30


class Diagnosed(NamedTuple):
    case: FailedCase
    raised: Raised
    gpu: str | None

    @property
    def headline(self) -> str:
        first_line = self.raised.message.strip().partition("\n")[0]
        return f"{self.raised.type}: {first_line}".removesuffix(": ")

    @property
    def frame(self) -> Frame | None:
        return innermost_frame([self.raised])

    @property
    def infrastructure(self) -> str | None:
        return None if self.raised.message.startswith("assert") else outage_in(self.headline)


def diagnose(case: FailedCase, gpu: str | None) -> Diagnosed:
    return Diagnosed(case, innermost_cause(case.text, case.error, case.output), gpu)


def by_cause(failures: list[Diagnosed]) -> dict[Cause, list[Diagnosed]]:
    groups: dict[Cause, list[Diagnosed]] = defaultdict(list)
    for failure in failures:
        groups[_cause_of(failure)].append(failure)
    by_start: dict[str, list[Cause]] = defaultdict(list)
    for cause in groups:
        by_start[cause.headline[:_SHORTEST_PREFIX]].append(cause)
    # A summary line has no traceback, and pytest cuts it to the terminal's width.
    for cause in [cause for cause in groups if not any(f.frame for f in groups[cause])]:
        similar = by_start[cause.headline[:_SHORTEST_PREFIX]][:50]
        fuller = [c for c in similar if c in groups and _extends(c, cause)]
        if fuller and all(c == max(fuller) or _extends(max(fuller), c) for c in fuller):
            groups[max(fuller)] += groups.pop(cause)
    return groups


def _cause_of(failure: Diagnosed) -> Cause:
    if outage := failure.infrastructure:
        return Cause(outage, "")
    return cause_of(failure.case.test, failure.raised)


def _extends(one: Cause, other: Cause) -> bool:
    return one != other and not other.place and one.headline.startswith(other.headline)
