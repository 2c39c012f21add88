"""The lines that a diagnosis points at."""

from contextlib import suppress

from fixers.analysis.suspects import product_files
from fixers.lab import Findings
from fixers.problem import Failure
from workers.repair.candidate import Candidate
from workers.repair.report import Suspect
from workers.repair.search.lab import TrialLab
from workers.repair.search.walk import Search
from workers.repair.suspect_lines import suspect_lines
from workers.trials.budget import OutOfTime
from workers.trials.harness import Obstacle


def suspects(failure: Failure, search: Search, *, may_run: bool) -> tuple[Suspect, ...]:
    """The likeliest lines. With `may_run`, it first traces the related tests to rank them."""
    source, coverage = search.harness.source, Findings()
    if may_run and (paths := product_files(failure, source)):
        lab = TrialLab(search.harness, search.related, Candidate(source), None, search.culprit)
        with suppress(OutOfTime, Obstacle):
            coverage = lab.coverage(paths)
    return suspect_lines(failure, source, search.culprit, coverage)
