"""Runs trials on one base commit: within the budget, and each only once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from fixers.lab import UNCOMMITTED, Evaluation
from workers.git import Change
from workers.git.commits import scratch_commit
from workers.host import Host, Stage
from workers.model_usage import Meter
from workers.runner.checkout.pytest_roots import RootSettings
from workers.runner.execution.roots import Settings
from workers.runner.gpus import normalise, satisfies
from workers.runner.guest.selection import scope_of
from workers.runner.runner import Runner
from workers.runner.trial import TIME_LIMITS, Run, Trial
from workers.snapshot import source_at
from workers.trials.budget import Budget, OutOfTime
from workers.trials.earlier import EarlierPatch, carried_back
from workers.trials.goal import Goal
from workers.trials.request import BaseRequest
from workers.trials.suite_files import SuiteFiles
from workers.trials.waivers import Waivers

_LEAST_PATIENCE = 10
_TAKEN_OVER = (
    "A run of the related tests without a patch is taken from an earlier job on this commit. "
    "Any that did not pass there were run again, and ended alike."
)


class Obstacle(Exception):
    """This machine cannot test the code. The message gives the way out."""


class Harness:
    def __init__(self, request: BaseRequest, runner: Runner, host: Host, budget: Budget) -> None:
        self.request = request
        self.options = request.options
        self.runner = runner
        self.host = host
        self.budget = budget
        self.repository = runner.repository
        self.base = runner.resolve(request.commit)
        if request.uncommitted:
            tree = self.repository.write_tree(self.base, request.uncommitted)
            self.base = scratch_commit(self.repository, tree, self.base, UNCOMMITTED)
        files = source_at(self.repository, self.base)
        suite = SuiteFiles(files, self.pytest_settings)
        self.source = files.with_tests(suite.is_test)
        self.waivers = Waivers(self.source, request)
        self.notes: list[str] = []
        self.hanging: set[str] = set()
        """The tests that hung on the base. Later runs do not wait as long for them."""
        self.release_with: dict[Change, tuple[str, ...]] = {}
        """A tree with such a change to its requirements runs with those releases."""
        self.meters = {name: Meter(name, host.home / "usage") for name in ("agent", "model")}
        self._done: dict[str, Run] = {}
        self._earlier: tuple[EarlierPatch, ...] = ()

    @classmethod
    def start(cls, request: BaseRequest, runner: Runner, host: Host) -> "Harness":
        """The base's build may take hours, and is cached only if it ends: the budget omits it."""
        harness = cls(request, runner, host, Budget(request.options.budget))
        with harness.budget.paused():
            runner.build(harness.base)
        return harness

    def after(self, patches: Sequence[EarlierPatch], request: BaseRequest) -> "Harness":
        """For another request, on top of `patches`. It shares this one's budget and runs."""
        commit = patches[-1].commit if patches else self.base
        request = request.model_copy(update={"commit": commit, "uncommitted": ()})
        other = Harness(request, self.runner, self.host, self.budget)
        other._done, other.hanging, other._earlier = self._done, self.hanging, tuple(patches)
        other.meters, other.release_with = self.meters, self.release_with
        return other

    @property
    def head(self) -> str:
        """The newest commit of the history: the base, less any earlier patches."""
        return self._earlier[0].parent if self._earlier else self.base

    @contextmanager
    def stage(self, name: Stage, text: str, share: float = 1) -> Iterator[None]:
        self.host.announce(name, text)
        with self.budget.stage(name, share):
            yield

    @contextmanager
    def in_time(self, seconds: float | None = None) -> Iterator[None]:
        """Keeps any use of the runner within the budget, or `seconds`. Raises `OutOfTime`."""
        try:
            with self.runner.within(self.budget.left if seconds is None else seconds):
                yield
        except TimeoutError:
            raise OutOfTime from None

    def pytest_settings(self) -> Settings:
        """The base's settings, or pytest's defaults once the whole budget is spent."""
        with suppress(OutOfTime), self.in_time(self.budget.last_moment - time.monotonic()):
            return self.runner.pytest_settings(self.base)
        return {".": RootSettings(root=".")}

    @property
    def patience(self) -> float:
        """Seconds after which a test counts as a hang: a longer one could not be repeated."""
        total = self.budget.total
        return max(_LEAST_PATIENCE, total / (2 if total > 2 * self.options.slow_after else 4))

    def trial(self, changes: Sequence[Change] = (), take: int = 0, **fields: Any) -> Trial:
        """A trial on the base. Equal trials run only once, so a rerun needs another `take`."""
        if take:
            fields["env"] = {"REPAIR_BOT_TAKE": str(take)}
        earlier = (change for patch in self._earlier for change in patch.changes)
        capped = (r for one in (*changes, *earlier) for r in self.release_with.get(one, ()))
        fields["releases"] = tuple(dict.fromkeys([*fields.get("releases", ()), *capped]))
        if (commit := fields.get("commit", self.base)) != self.base:
            changes = (*carried_back(self._earlier, commit, self.repository), *changes)
        return Trial(**{"commit": self.base, "changes": tuple(changes), **fields})

    def attempt(self, goal: Goal, changes: Sequence[Change] = (), **fields: Any) -> Trial:
        """A trial of the goal's tests with their waivers lifted."""
        # A patch may loop for ever, but a cured test may also run far longer than it took to fail.
        limit = max(30 + (2 if goal.is_slow else 10) * goal.seconds, self.budget.total / 4)
        fields = {"tests": goal.selection, "timeout": limit, **fields}
        return self.trial([*goal.carried, *changes, *self.waivers.lifted], **fields)

    def start_early(self, trial: Trial) -> None:
        """Start a trial of one seed in the background, for a later `run` to pick up."""
        if _key(trial) not in self._done:
            self.runner.start(self._limited(trial))

    def run(self, trial: Trial) -> Run:
        return self.run_all([trial])[0]

    def run_all(self, trials: Sequence[Trial], *, despite_obstacles: bool = False) -> list[Run]:
        """One run for each seed of each trial, in order."""
        singles = [t.model_copy(update={"seeds": (seed,)}) for t in trials for seed in t.seeds]
        unique = {_key(trial): trial for trial in singles}
        waiting = [(key, trial) for key, trial in unique.items() if key not in self._done]
        # A few rounds at a time, so that a long queue cannot outlast the budget.
        size = 4 * self.runner.slots
        for start in range(0, len(waiting), size):
            self._execute(dict(waiting[start : start + size]))
        runs = [self._done[_key(trial)] for trial in singles]
        obstacle = next((run.obstacle for run in runs if run.obstacle), None)
        if obstacle and not despite_obstacles:
            raise Obstacle(obstacle)
        return runs

    def run_sharing(self, base: Trial, *others: Trial) -> list[Run]:
        """`run_all`, where an earlier job's run may stand in for `base`. Never for a repeat."""
        key, kept = _key(base), None
        if is_new := key not in self._done:
            with self.in_time():
                kept = self.runner.kept.load(base)
        if kept and self._still_holds(kept, base):
            self._done[key], is_new = kept, False
            self.notes.append(_TAKEN_OVER)
        runs = self.run_all([base, *others])
        if is_new:
            self.runner.kept.keep(base, runs[0])
        return runs

    def _still_holds(self, kept: Run, trial: Trial) -> bool:
        """Whether the tests that did not pass in an earlier job's run end the same way now.

        A stale failure could hide a test that a patch breaks. A stale pass is rerun once it is
        lost.
        """
        ends = {result.test: result.status for result in kept.results if result.status != "passed"}
        if not ends:
            return True
        again = self.run(trial.model_copy(update={"tests": tuple(map(scope_of, ends))}))
        return ends.items() <= {(result.test, result.status) for result in again.results}

    def _limited(self, trial: Trial) -> Trial:
        hangs = {"test_timeout": self.patience, "hanging": tuple(sorted(self.hanging))}
        return trial.model_copy(update=hangs)

    def _execute(self, trials: dict[str, Trial]) -> None:
        self.budget.check()
        with self.in_time():
            answers = self.runner.run_all(list(map(self._limited, trials.values())))
        for (key, trial), answer in zip(trials.items(), answers, strict=True):
            (run,) = answer.runs
            lifted = self.waivers.lifted
            if lifted and lifted[0] in trial.changes:
                commands = {"command": run.command, "replay": run.replay}
                run = run.model_copy(
                    update={k: self.waivers.lifting(c) for k, c in commands.items()}
                )
            self._done[key] = run
            is_base = trial.commit == self.base and trial.changes in ((), lifted)
            if is_base and not (run.timed_out or trial.prelude):
                self.hanging.update(run.hung)

    def evaluate(self, code: str, changes: Sequence[Change] = ()) -> Evaluation:
        with self.in_time():
            return self.runner.evaluate(self.base, tuple(changes), code)

    def runs_on(self, gpu: str) -> bool:
        """Whether the tests run on a GPU of this type, however it is spelt."""
        here = self.runner.environment.gpu
        return bool(here and satisfies(here, normalise(gpu, self.host.machine.gpu_aliases)))

    def repeats(self, goal: Goal, share: float, least: int, most: int) -> int:
        """How many runs of the goal fit a share of the budget."""
        return max(least, min(most, int(share * self.budget.total / max(goal.seconds, 0.01))))


def _key(trial: Trial) -> str:
    return trial.model_dump_json(exclude=set(TIME_LIMITS))
