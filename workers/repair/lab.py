"""Answers a fixer's questions about one draft."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fixers.lab import Commit, Culprit, Evaluation, Findings, Message, Probe
from fixers.proposal import Edit
from fixers.source import SourceFile
from workers.git import Change
from workers.model_client import ModelClient
from workers.repair.draft import Draft
from workers.repair.goal import Goal
from workers.repair.history import line_history
from workers.repair.related import Related
from workers.repair.ruff import Ruff
from workers.repair.workbench import Workbench
from workers.runner.trial import Run


@dataclass
class Laboratory:
    """The `Lab` of `fixers.lab`, which documents each question."""

    bench: Workbench
    related: Related
    draft: Draft
    goal: Goal | None
    found_culprit: Culprit | None
    rejected: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)

    def trial(
        self, edits: Sequence[Edit] = (), tests: Sequence[str] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        changes = self._changes(edits)
        if self.goal and not tests:
            run = self.bench.run(self.bench.attempt(self.goal, changes, probes=probes))
            return self._of_goal(run)
        if not tests:
            return Findings()
        lifted = [*changes, *self.bench.waivers.lifted]
        limit = self.bench.budget.total / 4
        run = self.bench.run(self.bench.trial(lifted, tests=tests, probes=probes, timeout=limit))
        return Findings(results=run.results, observations=run.observations)

    def trials(self, rivals: Sequence[Sequence[Edit]]) -> list[Findings]:
        if self.goal is None:
            return [Findings() for _ in rivals]
        # Among many guesses some loop for ever, so each gets less slack than a proposal does.
        limit = 5 + (2 if self.goal.is_slow else 5) * self.goal.seconds
        trials = [self.bench.attempt(self.goal, self._changes(e), timeout=limit) for e in rivals]
        # A guess may keep pytest from starting: that is its own fault, not the machine's.
        runs = self.bench.run_all(trials, despite_obstacles=True)
        return [Findings() if run.obstacle else self._of_goal(run) for run in runs]

    def related_tests(self, paths: Sequence[str]) -> list[str]:
        return self.related.files_for(paths)

    def coverage(
        self, paths: Sequence[str], edits: Sequence[Edit] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        tests = self.related_tests(paths)
        if not tests:
            return Findings()
        trial = self.bench.trial(
            [*self._changes(edits), *self.bench.waivers.lifted],
            tests=tests,
            trace=True,
            trace_paths=paths,
            probes=probes,
            timeout=self.bench.budget.total / 4,
        )
        run = self.bench.run(trial)
        return Findings(results=run.results, observations=run.observations)

    def evaluate(self, code: str, edits: Sequence[Edit] = ()) -> Evaluation:
        return self.bench.evaluate(code, self._changes(edits))

    def culprit(self) -> Culprit | None:
        return self.found_culprit

    def text_at(self, commit: str, path: str) -> str | None:
        data = self.bench.repository.read(self.bench.repository.resolve(commit), path)
        return None if data is None else SourceFile(path, data).text

    def history(self, path: str, first_line: int, last_line: int) -> list[Commit]:
        first, last = (self.draft.base_line(path, line) for line in (first_line, last_line))
        return line_history(self.bench.repository, self.bench.base, path, first, last)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.bench.repository.is_ancestor(older, newer)

    def lint_fixes(self, path: str, rules: Sequence[str]) -> list[Edit]:
        file = self.draft.source[path]
        return file.edits_to(Ruff(self.draft.source, path).fixed(file.text, rules))

    def ask_model(self, messages: Sequence[Message]) -> str | None:
        self.bench.budget.check()
        reply = self._model.ask(messages, self.bench.budget.left)
        if reply is None:
            self.declined += self._model.notes[-1:]
        else:
            self.bench.model_use = self._model.notes[:1]
        return reply

    def rejections(self) -> list[str]:
        return list(self.rejected)

    def decline(self, reason: str) -> None:
        self.declined.append(reason)

    @cached_property
    def _model(self) -> ModelClient:
        return ModelClient(self.bench.host.model)

    def _changes(self, edits: Sequence[Edit]) -> tuple[Change, ...]:
        return self.draft.edited(edits).changes if edits else self.draft.changes

    def _of_goal(self, run: Run) -> Findings:
        assert self.goal
        return Findings(results=tuple(self.goal.results(run)), observations=run.observations)
