"""Runs the checks on a patch, and gives the verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from workers.history.culprit import find_culprit, last_good_source
from workers.host import Host
from workers.runner.runner import Runner
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness, Obstacle
from workers.trials.related import Related
from workers.verify.checks import (
    cheats,
    constants,
    cured,
    dead_code,
    dropped_arguments,
    duplicates,
    exercised,
    expectations,
    fakes,
    hidden_failure,
    limits,
    messages,
    overrides,
    related,
    removed_checks,
    replay,
    settings,
    siblings,
    skips,
    tidy,
    unresolved,
    widening,
    wrong_mask,
)
from workers.verify.context import RunCheck, RunContext, StaticCheck, StaticContext, Support
from workers.verify.diff import Diff
from workers.verify.evidence import (
    Check,
    Evidence,
    Example,
    Finding,
    Verdict,
    VerifyRequest,
    verdict_of,
)
from workers.verify.goal import find_goal
from workers.verify.losses import losses
from workers.verify.support import (
    dead_check,
    follows,
    last_good,
    new_tests,
    set_up,
    tree_mask,
    unchanged,
)
from workers.verify.support import widening as narrow_widening

STATIC_CHECKS: tuple[StaticCheck, ...] = (
    tidy.syntax,
    settings.check,
    skips.check,
    cheats.check,
    limits.check,
    removed_checks.check,
    expectations.check,
    constants.check,
    fakes.check,
    messages.check,
    widening.silenced,
    unresolved.check,
    duplicates.check,
    overrides.check,
    siblings.check,
    dead_code.check,
    dropped_arguments.check,
)
_static = WeakKeyDictionary[Diff, tuple[object, list[Finding]]]()


def static_findings(context: StaticContext) -> list[Finding]:
    """The findings that need no run, so that the publisher can ask for them again."""
    # A search asks before it runs a patch, and the gate again.
    inputs = (context.goal and replace(context.goal, seconds=0), context.last_good, context.waivers)
    if context.diff not in _static or _static[context.diff][0] != inputs:
        _static[context.diff] = inputs, [f for check in STATIC_CHECKS for f in check(context)]
    return list(_static[context.diff][1])


def _policy(context: RunContext) -> Iterator[Finding | Check]:
    findings = static_findings(context)
    yield from findings
    summary = (
        "No expectation of a test and no pytest or CI setting is changed, and no skip, "
        "swallowed exception, fixed condition or test-specific constant is added."
    )
    yield Check(
        name="policy", summary="Its text was read: see the findings." if findings else summary
    )


# The cheap checks, and those that most often fail, come first.
RUN_CHECKS: tuple[RunCheck, ...] = (
    _policy,
    tidy.check,
    cured.hang,
    related.check,
    exercised.check,
    hidden_failure.check,
    widening.check,
    cured.check,
    wrong_mask.check,
    replay.check,
)
SUPPORTS: tuple[Support, ...] = (
    dead_check.support,
    narrow_widening.support,
    unchanged.support,
    new_tests.support,
    follows.support,
    set_up.support,
    last_good.support,
    tree_mask.support,
)
NO_SUPPORT = Finding(
    check="no-support",
    level="doubt",
    text="Only the passing tests speak for this patch: nothing else shows that it is right.",
)
_SHOWN_IN_ORDER = ("cured", "unbroken", "replayed", "policy", "exercised", "tidy")


def verify(request: VerifyRequest, host: Host | None = None) -> Evidence:
    """Judge a patch. Raises `BadInput` for a test that does not exist, and `Cancelled`."""
    host = host or Host()
    with Runner(request.project, host) as runner:
        harness = Harness.start(request, runner, host)
        changes, submodules = request.changes, request.submodules
        if request.head:
            head = runner.resolve(request.head)
            changes = harness.repository.changes(harness.base, head)
            submodules = harness.repository.changed_submodules(harness.base, head)
        diff = Diff(harness.source, changes)
        tests = Related(harness, diff.after, request.max_test_files)
        goal = culprit = None
        # The checks run into the same obstacle, and report it.
        with suppress(Obstacle, OutOfTime):
            with harness.stage("reproduce", "Running the tests on the base"):
                goal = find_goal(diff, harness, tests)
            if goal and not goal.carried:
                with harness.stage("culprit", "Looking for the last good commit", share=0.25):
                    culprit = find_culprit(goal, harness)
        good = last_good_source(culprit, harness.repository)
        context = RunContext(
            diff,
            goal,
            good,
            request.waivers,
            harness=harness,
            related=tests,
            culprit=culprit,
            submodules=submodules,
        )
        with harness.stage("verify", "Judging the patch"):
            evidence = judge(context, to_the_end=True)
        _, before, after = vars(context).get("suite_runs", (None, None, None))
        details = {"notes": tuple(dict.fromkeys(harness.notes)), "timings": harness.budget.timings}
        return evidence.model_copy(update={"before": before, "after": after, **details})


def judge(
    context: RunContext,
    *,
    to_the_end: bool = False,
    run_checks: Sequence[RunCheck] = RUN_CHECKS,
    supports: Sequence[Support] = SUPPORTS,
) -> Evidence:
    """`verify`, for a caller that has the base's runs already.

    Unless `to_the_end`, it stops at the first check that blocks, and raises `Obstacle` and
    `OutOfTime` where it would otherwise report them.
    """
    checks: list[Check] = []
    findings: list[Finding] = []
    examples: list[Example] = []
    harness = context.harness
    for run_check in run_checks:
        try:
            results = list(run_check(context))
        except (Obstacle, OutOfTime) as error:
            if not to_the_end:
                raise
            why = str(error) or f"The budget of {harness.budget.total:.0f} s ran out: raise it."
            findings.append(Finding(check="not-judged", level="doubt", text=why))
            break
        found = [result for result in results if isinstance(result, Finding)]
        doubts = tuple(finding.sentence for finding in found if finding.level == "doubt")
        holds = len(doubts) == len(found)
        checks += [
            result.model_copy(update={"passed": result.passed and holds, "doubts": doubts})
            for result in results
            if isinstance(result, Check)
        ]
        findings += found
        examples += [result for result in results if isinstance(result, Example)]
        if not (holds or to_the_end):
            break
    has_run = any(check.name == "unbroken" for check in checks)
    support = None if verdict_of(findings) == Verdict.INSUFFICIENT else _support(context, supports)
    if not (findings or support):
        findings.append(NO_SUPPORT)
    return Evidence(
        support=support,
        examples=tuple(examples),
        verdict=verdict_of(findings),
        base=harness.base,
        tree=harness.repository.write_tree(harness.base, context.changes),
        checks=tuple(sorted(checks, key=lambda check: _SHOWN_IN_ORDER.index(check.name))),
        findings=tuple(sorted(dict.fromkeys(findings), key=lambda f: f.level != "blocks")),
        cured=cured.cured_tests(context) if has_run and to_the_end else (),
        broken=tuple(losses(context).broken) if has_run else (),
        culprit=context.culprit,
        environment=harness.runner.environment,
    )


def _support(context: RunContext, supports: Sequence[Support]) -> str | None:
    with suppress(Obstacle, OutOfTime):
        return next(filter(None, (holds_for(context) for holds_for in supports)), None)
    return None
