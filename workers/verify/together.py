"""Judges several patches as one, after each has passed the gate on top of those before it."""

from collections.abc import Sequence

from workers.verify.checks import cured, related
from workers.verify.context import RunContext
from workers.verify.evidence import Evidence, verdict_of
from workers.verify.verify import NO_SUPPORT, judge

# These name tests that a later patch may have cured, so only the last tree's count.
_OF_FAILING_TESTS = ("still-failing", "not-collected", "same-failure")


def judge_together(context: RunContext, parts: Sequence[Evidence]) -> Evidence:
    """The tests are run again for the whole. What the other checks found in each part stands."""
    checks = (cured.hang, related.check, cured.check)
    whole = judge(context, to_the_end=True, run_checks=checks, supports=())
    findings = [finding for finding in whole.findings if finding != NO_SUPPORT]
    findings += [f for part in parts for f in part.findings if f.check not in _OF_FAILING_TESTS]
    supports = dict.fromkeys(part.support or "" for part in parts)
    if not (findings or all(supports)):
        findings.append(NO_SUPPORT)
    return whole.model_copy(
        update={
            "verdict": verdict_of(findings),
            "findings": tuple(dict.fromkeys(findings)),
            "support": " ".join(supports) if all(supports) else None,
            "examples": tuple(example for part in parts for example in part.examples)[:3],
        }
    )
