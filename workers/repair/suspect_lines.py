"""Ranks lines by the runs made so far, and tells the host what is known during a repair."""

from collections import Counter

from fixers.analysis.suspects import rank
from fixers.lab import Culprit, Findings
from fixers.problem import Failure
from fixers.source import Source
from fixers.wording import count, shorten
from workers.known import KnownFailure, Suspect
from workers.repair.explain.culprit_lines import located
from workers.trials.harness import Harness

_MOST_SUSPECTS = 5
_MOST_IN_A_FUNCTION = 2


def suspect_lines(
    failure: Failure, source: Source, culprit: Culprit | None, coverage: Findings | None
) -> tuple[Suspect, ...]:
    """The product's likeliest lines; where the test runs none, those of its traceback."""
    found, shown = [], Counter[object]()
    # What else an import runs says nothing of a name that it does not find.
    is_import = failure.cause.type in ("ImportError", "ModuleNotFoundError")
    for one in () if is_import else rank(failure, coverage or Findings(), source, culprit):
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


def tell_known(
    failure: Failure,
    harness: Harness,
    culprit: Culprit | None = None,
    coverage: Findings | None = None,
) -> None:
    """Tells the host the error, the culprit and the suspects so far. It runs nothing.

    Lines of tests are left out, as a later trace may still find the product's.
    """
    if culprit and not culprit.lines:
        culprit = located(culprit, failure, harness)
    lines = suspect_lines(failure, harness.source, culprit, coverage)
    known = KnownFailure(
        base=harness.head,
        signature=failure.signature,
        test=failure.test,
        error=shorten(failure.headline, 400),
        culprit=culprit.commit if culprit else None,
        suspects=tuple(line for line in lines if not harness.source.is_test(line.path)),
    )
    harness.host.tell(known)
