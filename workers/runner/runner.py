"""Runs a project's tests and snippets on scratch trees: the one way that its code is ever run."""

import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Self, TypeVar

from fixers.lab import Evaluation, Findings
from workers.git import Change
from workers.host import Cancelled, Host
from workers.redaction import redact_data, secrets_in
from workers.runner import gpus
from workers.runner.checkout import layout
from workers.runner.checkout.cache import Cache
from workers.runner.checkout.files import ProjectFiles
from workers.runner.checkout.git_folder import GitFolder
from workers.runner.checkout.releases import Releases
from workers.runner.checkout.trees import ScratchTrees
from workers.runner.checkout.versions import CodeVersions
from workers.runner.errors import Declined
from workers.runner.execution import plans
from workers.runner.execution.builds import Builds
from workers.runner.execution.executor import Executor
from workers.runner.execution.kept_runs import KeptRuns
from workers.runner.execution.launcher import Launcher
from workers.runner.execution.roots import PytestRoots, Settings
from workers.runner.execution.run_log import RunLog, status_hash
from workers.runner.execution.runs import RunMaker
from workers.runner.execution.screening import Screening
from workers.runner.execution.sessions import Session
from workers.runner.execution.standby import STANDBY, WarmSandbox
from workers.runner.execution.warm import ForkServers
from workers.runner.gpus.lease import Lease
from workers.runner.sandbox import interpreter
from workers.runner.sandbox.grants import granted_access, without_variables
from workers.runner.sandbox.levels import choose_level
from workers.runner.sandbox.sandbox import Sandbox
from workers.runner.trial import TIME_LIMITS, Environment, Project, Run, RunRequest, Runs, Trial
from workers.scratch import scratch_folder

_SNIPPET_SECONDS = 300
_Answer = TypeVar("_Answer", Run, Evaluation, Findings)


def run_tests(request: RunRequest, host: Host | None = None) -> Runs:
    # For a single run, a fork server would only add to the time.
    trial = request.model_copy(update={"cold": request.cold or len(request.seeds) == 1})
    with Runner(request.project, host or Host()) as runner:
        return runner.run(trial)


class Runner:
    """A context manager. It leaves nothing behind, unless `keep_warm`. Threads may share it."""

    def __init__(self, project: Project, host: Host) -> None:
        options = without_variables(project.options, host.variables)
        self._project, self._host = project.model_copy(update={"options": options}), host
        self._closing, self._deadline = threading.Event(), math.inf
        self._screenings: dict[str, Screening] = {}
        self._started: dict[str, Future[Run]] = {}
        # What unmerged code makes must not reach another job.
        self.kept = KeptRuns(None if project.untrusted else Cache(host.machine), self._inputs_of)
        self.slots = host.machine.slots or _cores()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._files = ProjectFiles(self._project.repo, self._host.machine, stack)
            self.repository = self._files.repository
            self._set_up(stack)
            self._pool = ThreadPoolExecutor(self.slots, "trial")
            stack.callback(self._pool.shutdown, cancel_futures=True)
            stack.callback(self._closing.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def environment(self) -> Environment:
        return self._environment.model_copy(update={"notes": tuple(self._executor.notes)})

    def resolve(self, revision: str) -> str:
        """The full id of a commit, which is fetched if a mirror lacks it."""
        return self._files.resolve(revision)

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Raises `TimeoutError` once they are over, and ends any run, build or wait for a GPU."""
        outer, self._deadline = self._deadline, time.monotonic() + seconds
        try:
            yield
        except Cancelled:
            if self._closing.is_set() or self._host.cancelled.is_set():
                raise
            wait(self._started.values())
            self._started = {key: run for key, run in self._started.items() if not run.exception()}
            raise TimeoutError from None
        finally:
            self._deadline = outer

    def build(self, commit: str) -> None:
        """Run `setup` now, if it must run. A failure shows as the obstacle of each run."""
        if self._project.options.setup:
            self._versions.get(commit, ())

    def run(self, trial: Trial) -> Runs:
        return self.run_all([trial])[0]

    def run_all(self, trials: Sequence[Trial]) -> list[Runs]:
        """Runs start in the order given, up to `slots` at a time."""
        pinned = [self._pinned(trial) for trial in trials]
        rows = self._run_each(pinned)
        if any(map(self._warm_differs_from_cold, pinned)):
            self._executor.stop_forking("a fork and a new interpreter disagreed under one seed")
            rows = self._run_each(pinned)
        return [Runs(runs=row, environment=self.environment) for row in rows]

    def screen(
        self, control: Trial, run: Run, rivals: Sequence[Trial], seconds: float
    ) -> list[Findings | None]:
        """The results of each rival that fails in a live process; None where only a run can tell.

        Rivals differ from `control`, whose failing run is `run`, only in their changes.
        """
        control, options = self._pinned(control), self._project.options
        version = self._versions.get(control.commit, control.changes)
        plan, *more = plans.plans_for(control, control.tests, options, version.pytest_roots)
        if more or plan.launcher or run.obstacle or not (options.screen and options.warm):
            return [None] * len(rivals)
        session = Session(version, control, plan, run.seed)
        screening = self._screenings.setdefault(
            control.model_dump_json(exclude=set(TIME_LIMITS)),
            Screening(self._executor.execute, session, run, options),
        )
        sharers = self._host.machine.trials_per_gpu if self._environment.gpu else self.slots
        found = screening.failures(rivals, seconds, self._pool, min(self.slots, sharers))
        return [findings and self._redacted(findings) for findings in found]

    def start(self, trial: Trial) -> None:
        """Start a trial in the background. The next request for it takes these runs."""
        trial = self._pinned(trial)
        for seed in trial.seeds:
            self._started[self._run_log.identity(trial, seed)] = self._submit(trial, seed)

    def evaluate(self, commit: str, changes: Sequence[Change], code: str) -> Evaluation:
        """Run a snippet that can import the repository. It leaves its answer in `result`."""
        trial = Trial(commit=commit, changes=tuple(changes), timeout=_SNIPPET_SECONDS)
        return self._pool.submit(self._evaluate, self._pinned(trial), code).result()

    def pytest_settings(self, commit: str) -> Settings:
        """How pytest reads the settings of each pytest root. No test is imported for it."""
        return self._roots.settings(self._versions.get(self.resolve(commit), ()))

    def _open_sandbox(self, devices: Sequence[gpus.Gpu]) -> WarmSandbox:
        project, machine, checkout = self._project, self._host.machine, self._files.checkout
        python = interpreter.find_python(project.python or machine.python, checkout)
        level = choose_level(machine, project.untrusted)
        self._access = access = granted_access(project.options, machine.grants)
        access.env.update(self._host.variables)
        self._passed, self._secrets = tuple(access.env), secrets_in(access.env)
        self._shell = self._host.shell.difference(access.env, project.options.env)
        key = (project, machine, python, access, devices)
        if waiting := STANDBY.take(key):
            waiting.launcher.is_cancelled = self._is_cancelled
            return waiting
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder("run"))
            interpreter.install_guest(scratch / "guest")
            facts = interpreter.describe(python, scratch / "guest")
            sandbox = Sandbox(level, scratch, checkout, facts, access, machine.limits)
            launcher = Launcher(scratch, sandbox, facts, machine.limits, self._is_cancelled)
            stack.callback(launcher.close)
            servers = ForkServers(launcher, devices, self.slots)
            stack.callback(servers.close)
            return WarmSandbox(key, launcher, servers, stack.pop_all())

    def _leave(self, sandbox: WarmSandbox) -> None:
        seconds, is_ours = self._host.machine.keep_warm, not self._project.untrusted
        with sandbox.stack:
            if seconds and is_ours and sandbox.can_wait and not self._host.cancelled.is_set():
                STANDBY.keep(sandbox, seconds)

    def _set_up(self, stack: ExitStack) -> None:
        project, host, options = self._project, self._host, self._project.options
        devices = gpus.of_one_type(host.machine, project.gpu)
        sandbox = self._open_sandbox(devices)
        stack.callback(self._leave, sandbox)
        launcher, servers = sandbox.launcher, sandbox.servers
        self.interpreter = facts = launcher.interpreter
        self.releases = Releases(launcher.scratch / "releases", facts.version, facts.packages)
        announce = partial(host.announce, "prepare")
        lease = Lease(devices, host.machine.trials_per_gpu, announce, self._is_cancelled)
        stack.callback(lease.release_if_idle)
        trees = ScratchTrees(launcher.scratch / "trees")
        builds = Builds(project, host, launcher, trees, stack, lease.release_if_idle)
        editable = layout.editable_roots(launcher.interpreter.path, self._files.checkout)
        self._versions = CodeVersions(self._files, options, editable, builds.outputs)
        wants_one = bool(devices) and (project.gpu is not None or launcher.interpreter.can_use_gpus)
        usual = int(wants_one) if options.gpus is None else options.gpus
        history = GitFolder(self.repository, launcher.scratch / "guest", launcher.sandbox.guest)
        warm = servers if options.warm else None
        self._executor = Executor(launcher, trees, history, warm, lease, usual)
        self._roots = PytestRoots(self._executor.execute, options)
        uses_gpus = usual or any(rule.gpus for rule in options.paths)
        self._environment = _describe(launcher, devices if uses_gpus else (), options.versions)
        context = project.model_dump_json() + self._environment.model_dump_json()
        self._run_log = RunLog(host.journal, context)

    def _is_cancelled(self) -> bool:
        is_late = time.monotonic() > self._deadline
        return is_late or self._closing.is_set() or self._host.cancelled.is_set()

    def _pinned(self, trial: Trial) -> Trial:
        if self._is_cancelled():
            raise Cancelled
        for test in trial.tests:
            plans.clean_id(test)
        return trial.model_copy(update={"commit": self._files.resolve(trial.commit)})

    def _run_each(self, trials: Sequence[Trial]) -> list[tuple[Run, ...]]:
        futures = [[self._submit(trial, seed) for seed in trial.seeds] for trial in trials]
        try:
            return [tuple(future.result() for future in row) for row in futures]
        except Cancelled:
            wait([future for row in futures for future in row])  # They must see the deadline too.
            raise

    def _submit(self, trial: Trial, seed: int) -> Future[Run]:
        started = self._started.pop(self._run_log.identity(trial, seed), None)
        return started or self._pool.submit(self._run, trial, seed, self._run_log.key(trial, seed))

    def _inputs_of(self, trial: Trial) -> str:
        listing = self._versions.get(trial.commit, trial.changes).listing
        files = sorted((path, *item[:2]) for path, item in listing.items())
        machine = (self.interpreter, self._access, self._host.machine.limits)
        return repr((self._run_log.identity(trial, trial.seeds[0]), files, machine))

    def _run(self, trial: Trial, seed: int, key: str) -> Run:
        if self._is_cancelled():
            raise Cancelled
        if run := self._run_log.load(key):
            return run
        version = self._versions.get(trial.commit, trial.changes)
        options = self._project.options
        execute = self._executor.execute
        run = RunMaker(
            execute, version, trial, seed, options, self._roots, self._passed, self._shell
        ).make()
        run = self._redacted(run)
        self._run_log.store(key, trial, run)
        return run

    def _redacted(self, answer: _Answer) -> _Answer:
        """Only this machine knows these values, so nothing later could redact them."""
        secrets, given = self._secrets, self._host.variables
        if not (secrets or given):
            return answer
        return answer.model_validate(redact_data(answer.model_dump(), secrets, given))

    def _warm_differs_from_cold(self, trial: Trial) -> bool:
        if (disputed := self._run_log.disputed_seed(trial)) is None:
            return False
        seed, warm_statuses = disputed
        cold = trial.model_copy(update={"cold": True, "seeds": (seed,)})
        return status_hash(self._run_each([cold])[0][0]) != warm_statuses

    def _evaluate(self, trial: Trial, code: str) -> Evaluation:
        version = self._versions.get(trial.commit, trial.changes)
        plan = plans.plans_for(trial, (), self._project.options)[0]._replace(launcher=())
        if version.obstacle:
            return Evaluation(error=version.obstacle)
        try:
            outcome = self._executor.execute(Session(version, trial, plan, 0, code))
            return self._redacted(outcome.evaluation())
        except Declined as reason:
            return Evaluation(error=str(reason))


def _cores() -> int:
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(usable) or os.cpu_count() or 1


def _describe(launcher: Launcher, devices: Sequence[gpus.Gpu], more: Sequence[str]) -> Environment:
    facts, level = launcher.interpreter, launcher.sandbox.level
    versions = facts.versions("pytest", "torch", *more)
    if not devices:
        return Environment(sandbox=level, device="CPU", versions=versions)
    gpu = devices[0]
    versions |= {"driver": gpu.driver, **({"CUDA": facts.cuda} if facts.cuda else {})}
    return Environment(sandbox=level, device=gpu.name, gpu=gpu.type, versions=versions)
