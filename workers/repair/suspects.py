"""The lines that a diagnosis points at."""

from collections import Counter
from contextlib import suppress

from fixers.analysis.suspects import product_files, rank
from fixers.lab import Findings
from fixers.problem import Failure
from fixers.wording import count
from workers.repair.candidate import Candidate
from workers.repair.report import Suspect
from workers.repair.search.lab import TrialLab
from workers.repair.search.walk import Search
from workers.trials.budget import OutOfTime
from workers.trials.harness import Obstacle

_MOST_SUSPECTS = 5
_MOST_IN_A_FUNCTION = 2


def suspects(failure: Failure, search: Search, *, may_run: bool) -> tuple[Suspect, ...]:
    """The product's likeliest lines; where the test runs none, those of its traceback."""
    source, coverage = search.harness.source, Findings()
    if may_run and (paths := product_files(failure, source)):
        lab = TrialLab(search.harness, search.related, Candidate(source), None, search.culprit)
        with suppress(OutOfTime, Obstacle):
            coverage = lab.coverage(paths)
    found, shown = [], Counter[object]()
    for one in rank(failure, coverage, source, search.culprit):
        line = one.frame.line if one.frame else one.statement.lineno
        shown[function := one.file.function_at(line)] += 1
        if shown[function] <= _MOST_IN_A_FUNCTION:
            runners = (
                f"run by {len(one.failing)} failing and {count(len(one.passing), 'passing test')}"
            )
            found.append(
                (one.file.path, line, ", ".join([*one.reasons, *[runners] * bool(one.failing)]))
            )
    found = found or [(f.path, f.line, "") for f in failure.frames if f.path in source]
    return tuple(
        Suspect(
            path=path, line=line, code="".join(source[path].lines[line - 1 : line]).strip(), why=why
        )
        for path, line, why in list(dict.fromkeys(found))[:_MOST_SUSPECTS]
    )
