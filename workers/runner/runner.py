"""Runs a project's tests and snippets on scratch trees: the one way that its code is ever run."""

import os
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from fixers.lab import Evaluation
from workers.git import Change
from workers.host import Cancelled, Host
from workers.runner import interpreter, plans
from workers.runner.folders import remove
from workers.runner.grants import openings
from workers.runner.launcher import Launcher
from workers.runner.origin import Origin
from workers.runner.outcome import Outcome
from workers.runner.runs import RunMaker
from workers.runner.sandbox import Sandbox, choose_level
from workers.runner.sessions import Session, Subject, run_session
from workers.runner.trees import Trees
from workers.runner.trial import Environment, Project, Run, RunRequest, Runs, Trial


def run_tests(request: RunRequest, host: Host | None = None) -> Runs:
    with Runner(request.project, host or Host()) as runner:
        return runner.run(request)


class Runner:
    def __init__(self, project: Project, host: Host) -> None:
        self._project, self._host = project, host
        self.slots = host.machine.slots or os.cpu_count() or 1
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        project, machine = self._project, self._host.machine
        with ExitStack() as stack:
            self._origin = Origin(project.repo, machine, stack)
            self.repository = self._origin.repository
            scratch = Path(tempfile.mkdtemp(prefix="repair-bot-")).resolve()
            stack.callback(remove, scratch)
            interpreter.install_agent(scratch / "agent")
            python = interpreter.find_python(
                project.python or machine.python, self._origin.checkout
            )
            facts = interpreter.describe(python, scratch / "agent")
            level = choose_level(machine, project.untrusted)
            opened = openings(project.options, machine.grants)
            sandbox = Sandbox(level, scratch, self._origin.checkout, facts, opened, machine.limits)
            self._launcher = Launcher(scratch, sandbox, facts, machine.limits, self._is_cancelled)
            stack.callback(self._launcher.close)
            self._trees = Trees(scratch / "trees")
            self._pool = ThreadPoolExecutor(self.slots, "trial")
            stack.callback(self._pool.shutdown, cancel_futures=True)
            stack.callback(self._closing.set)
            self.environment = Environment(
                sandbox=level, device="CPU", versions=facts.versions("pytest", "torch")
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, trial: Trial) -> Runs:
        return self.run_all([trial])[0]

    def run_all(self, trials: Sequence[Trial]) -> list[Runs]:
        futures = [[self._pool.submit(self._run, t, seed) for seed in t.seeds] for t in trials]
        runs = [tuple(future.result() for future in row) for row in futures]
        return [Runs(runs=row, environment=self.environment) for row in runs]

    def evaluate(self, commit: str, changes: Sequence[Change], code: str) -> Evaluation:
        trial = Trial(commit=commit, changes=tuple(changes))
        plan = plans.plans_for(trial, (), self._project.options)[0]
        outcome = self._execute(Session(self._subject(trial), trial, plan, 0, code))
        said = next(iter(outcome.records.of("evaluation")), {"error": "The process died."})
        return Evaluation(
            value=said.get("value"), error=said.get("error"), output=outcome.exit.output
        )

    def _is_cancelled(self) -> bool:
        return self._closing.is_set() or self._host.cancelled.is_set()

    def _subject(self, trial: Trial) -> Subject:
        tracked = self._origin.listing(self._origin.resolve(trial.commit), trial.changes)
        return Subject.of(tracked, {}, self._project.options.pythonpath)

    def _run(self, trial: Trial, seed: int) -> Run:
        if self._is_cancelled():
            raise Cancelled
        return RunMaker(
            self._execute, self._subject(trial), trial, seed, self._project.options
        ).make()

    def _execute(self, session: Session) -> Outcome:
        return run_session(session, self._launcher, self._trees, (), None)
