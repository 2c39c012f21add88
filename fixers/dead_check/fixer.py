"""Takes out the check that a reviewer points at, if it cannot fire."""

from collections.abc import Iterator

from fixers.analysis.remarks import matching_checks
from fixers.analysis.stance import asks_for_removal
from fixers.lab import Lab
from fixers.problem import Problem, Remark
from fixers.proposal import Kind, Proposal
from fixers.source import Source


class DeadCheck:
    """Removes a check that review feedback calls redundant, with a proof that it cannot fire."""

    name = "dead-check"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Remark):
            return
        if not asks_for_removal(problem):
            lab.decline("The ticket names no failing test, and does not call a check redundant.")
        elif found := matching_checks(problem, source):
            # z3 takes a while to load, and no failing test needs it.
            from fixers.dead_check.judge import judge

            yield from judge(self.name, found, source, lab)
        else:
            lab.decline("No check in product code fits the place and the words of the ticket.")
