"""Makes one `Run` of a trial, out of as many pytest processes as it takes."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from fixers.lab import OldWarning, Result
from fixers.problem import Failure, Raised
from workers.runner.checkout.pytest_roots import nearest
from workers.runner.checkout.versions import CodeVersion
from workers.runner.errors import Declined
from workers.runner.execution import plans
from workers.runner.execution.plans import SessionPlan
from workers.runner.execution.roots import PytestRoots
from workers.runner.execution.sessions import Session
from workers.runner.guest.selection import enclosing, path_of, scope_of
from workers.runner.options import RunnerOptions
from workers.runner.results.lacking import lacking_variables
from workers.runner.results.outcome import SessionOutcome
from workers.runner.results.records import merge_lines
from workers.runner.trial import Run, Trial

_USAGE_ERROR = 4


class RunMaker:
    def __init__(
        self,
        execute: Callable[[Session], SessionOutcome],
        version: CodeVersion,
        trial: Trial,
        seed: int,
        options: RunnerOptions,
        roots: PytestRoots,
        passed: Sequence[str] = (),
        shell: Collection[str] = (),
    ) -> None:
        """The tests get the `passed` variables, and not those that only the `shell` has."""
        self._passed, self._shell = passed, shell
        self._named = trial.tests
        trial = roots.split(trial, version)
        self._execute, self._subject, self._trial, self._seed = execute, version, trial, seed
        self._options, self._roots = options, roots
        self._outcomes: list[SessionOutcome] = []
        self._results: dict[str, Result] = {}
        tests = [id for id in map(plans.clean_id, trial.tests) if path_of(id) in version.paths]
        # pytest reads no ids as "all of them".
        self._plans = self._plans_for(tests) if tests or not trial.tests else []

    def make(self) -> Run:
        obstacle = self._subject.obstacle
        try:
            for plan in () if obstacle else self._by_path():
                spent = sum(outcome.exit.seconds for outcome in self._outcomes)
                left = max((self._trial.timeout or math.inf) - spent, 1)
                self._run_plan(plan._replace(timeout=min(plan.timeout, left)))
        except Declined as reason:
            obstacle = str(reason)
        return self._run(obstacle or next(filter(None, (o.obstacle for o in self._outcomes)), None))

    def _plans_for(self, tests: Sequence[str]) -> list[SessionPlan]:
        return plans.plans_for(self._trial, tests, self._options, self._subject.pytest_roots)

    def _by_path(self) -> list[SessionPlan]:
        """What pytest selects by itself must be collected before settings by path can apply."""
        trial, options = self._trial, self._options
        if trial.tests or trial.collect_only or all(rule.path == "." for rule in options.paths):
            return self._plans
        listing = trial.model_copy(update={"collect_only": True})
        found = RunMaker(
            self._execute, self._subject, listing, self._seed, options, self._roots
        ).make()
        tests = [*(scope_of(result.test) for result in found.results), *found.collected]
        return self._plans_for(tests)

    def _run_plan(self, plan: SessionPlan | None) -> None:
        """Carry out a plan, in a new process after each test that kills its process."""
        while plan and not (
            self._trial.fail_fast and any(r.failure for r in self._results.values())
        ):
            started = time.monotonic()
            outcome = self._session(plan)
            results = outcome.results
            if refusal := _refusal(outcome, results):
                self._refused(plan, refusal)
                return
            self._outcomes.append(outcome)
            left = plan.timeout - (time.monotonic() - started)
            self._results |= {
                result.test: self._with_kernel_fault(result, outcome, plan) for result in results
            }
            plan = _rest(plan, outcome, results, left)

    def _refused(self, plan: SessionPlan, reason: str) -> None:
        """Of several roots that nobody named, one that cannot start does not stop the others."""
        roots = self._subject.pytest_roots
        in_use = {nearest(test, roots) for test in self._trial.tests}
        if self._named or len(in_use) < 2 or self._trial.args:
            raise Declined(reason)
        chain = (Raised(type="UsageError", message=reason),)
        for test in plan.tests:
            failure = Failure(test=test, phase="collect", chain=chain, signature=reason)
            self._results[test] = Result(test=test, status="failed", failure=failure)

    def _session(self, plan: SessionPlan) -> SessionOutcome:
        return self._execute(Session(self._subject, self._trial, plan, self._seed))

    def _with_kernel_fault(
        self, result: Result, outcome: SessionOutcome, plan: SessionPlan
    ) -> Result:
        """CUDA reports a kernel's fault at some later call, unless every launch is waited for."""
        if result.test not in outcome.broke_cuda or "CUDA_LAUNCH_BLOCKING" in plan.env:
            return result
        env = {**plan.env, "CUDA_LAUNCH_BLOCKING": "1"}
        again = self._session(plan._replace(tests=(result.test,), env=env))
        return next((r for r in again.results if r.test in again.broke_cuda), result)

    def _run(self, obstacle: str | None) -> Run:
        outcomes, roots = self._outcomes, self._subject.roots
        collected = dict.fromkeys(test for outcome in outcomes for test in outcome.collected)
        finished = [event for outcome in outcomes for event in outcome.records.of("finished")]
        generators = [name for event in finished for name in event["generators"]]
        imported = {event["path"] for o in outcomes for event in o.records.of("import")}
        return Run(
            results=tuple(self._results.values()),
            observations=tuple(
                seen for o in outcomes for seen in o.observations(self._trial.probes)
            ),
            seed=self._seed,
            cold=not any(outcome.warm for outcome in outcomes),
            seconds=sum(outcome.exit.seconds for outcome in outcomes),
            collected=tuple(collected),
            unmatched=() if obstacle and not outcomes else tuple(self._unmatched(list(collected))),
            executed=merge_lines([outcome.records.executed() for outcome in outcomes]),
            imported=tuple(sorted(imported)),
            obstacle=obstacle,
            warnings=tuple(self._warnings()),
            timed_out=any(outcome.exit.ending.exceeded == "time" for outcome in outcomes),
            peak_memory=max((outcome.peak_memory for outcome in outcomes), default=0),
            peak_gpu_memory=max((outcome.peak_gpu_memory for outcome in outcomes), default=0),
            command="; ".join(plans.command(plan, roots, self._passed) for plan in self._plans),
            replay="; ".join(
                plans.replay(plan, roots, self._passed, self._seed, generators, self._trial.prelude)
                for plan in self._plans
            ),
            leaks=tuple(leak for outcome in outcomes for leak in outcome.leaks),
            lacking=dict(pair for o in outcomes for pair in lacking_variables(o, self._shell)),
            output=outcomes[-1].exit.output if outcomes else "",
        )

    def _warnings(self) -> Iterator[OldWarning]:
        for release in self._trial.releases[:1]:
            events = (event for o in self._outcomes for event in o.records.of("warning"))
            yield from (OldWarning(release=release, **event["warning"]) for event in events)

    def _unmatched(self, collected: Sequence[str]) -> Iterator[str]:
        answered = set(map(scope_of, self._results))
        matched = {id for test in (*collected, *answered) for id in enclosing(test)}
        for test in self._named:
            id = plans.clean_id(test)
            is_absent = path_of(id) not in self._subject.paths
            if is_absent or (id not in matched and answered.isdisjoint(enclosing(id))):
                yield test


def _rest(
    plan: SessionPlan, outcome: SessionOutcome, results: Sequence[Result], left: float
) -> SessionPlan | None:
    """What a process that ended early left undone."""
    scopes = {scope_of(result.test) for result in results}
    # A broken `conftest.py` can end the whole collection.
    stopped_short = not outcome.collected and not scopes.issubset(r.test for r in results)
    done = {*plan.done, *scopes}
    if not (outcome.interrupted or outcome.broke_cuda or stopped_short):
        return None
    if left <= 0 or done == set(plan.done) or "." in done:
        return None
    wanted = outcome.collected or plan.tests
    tests = tuple(test for test in wanted if done.isdisjoint(enclosing(test)))
    has_hung = plan.has_hung or outcome.exit.ending.exceeded == "hang"
    rest = plan._replace(tests=tests, done=tuple(done), timeout=left, has_hung=has_hung)
    return rest if tests or not wanted else None


def _refusal(outcome: SessionOutcome, results: Sequence[Result]) -> str | None:
    if results or outcome.collected or outcome.exit.ending.exceeded:
        return None
    lines = [line.strip() for line in outcome.exit.output.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower() and "usage:" not in line]
    reason = (errors or lines or ["it printed nothing"])[-1].rpartition("error: ")[2]
    if outcome.exit.ending.status == _USAGE_ERROR:
        return f"pytest refused to start ({reason}): mend its arguments or its ini file."
    if not outcome.records.of("collected"):
        return (
            f"pytest did not get to the tests ({reason}): check `[runner]` in `.repair-bot.toml`."
        )
    return None
