"""Answers a fixer's questions about one candidate."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from fixers.lab import Commit, Culprit, Evaluation, Findings, Message, OldWarning, Probe
from fixers.proposal import Edit
from fixers.source import SourceFile
from workers.git import Change
from workers.history.log import line_history
from workers.redaction import redact
from workers.repair.candidate import Candidate
from workers.repair.suspect_lines import tell_known
from workers.ruff import Ruff
from workers.runner.execution.screening import FEWEST_RIVALS
from workers.runner.trial import Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.lab import BaseLab
from workers.trials.related import Related


@dataclass
class TrialLab:
    """The `Lab` of `fixers.lab`, which documents each question."""

    harness: Harness
    related: Related
    candidate: Candidate
    goal: Goal | None
    found_culprit: Culprit | None
    warnings: Sequence[OldWarning] = ()
    rejected: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    _questions: int = 0

    def trial(
        self,
        edits: Sequence[Edit] = (),
        tests: Sequence[str] = (),
        probes: Sequence[Probe] = (),
        seed: int = 0,
    ) -> Findings:
        return BaseLab(self.harness, self.goal).run(self._changes(edits), tests, probes, seed)

    def trials(self, rivals: Sequence[Sequence[Edit]]) -> list[Findings]:
        if self.goal is None:
            return [Findings() for _ in rivals]
        # Among many guesses some loop for ever, so each gets less slack than a proposal does.
        limit = 5 + (2 if self.goal.is_slow else 5) * self.goal.seconds
        trials = [self.harness.attempt(self.goal, self._changes(e), timeout=limit) for e in rivals]
        failed = self._screened(trials, limit)
        rest = [trial for at, trial in enumerate(trials) if at not in failed]
        # A guess may keep pytest from starting: that is its own fault, not the machine's.
        runs = self.harness.run_all(rest, despite_obstacles=True)
        fresh = (Findings() if run.obstacle else self._of_goal(run) for run in runs)
        return [failed[at] if at in failed else next(fresh) for at in range(len(trials))]

    def related_tests(self, paths: Sequence[str]) -> list[str]:
        return self.related.files_for(paths)

    def coverage(
        self, paths: Sequence[str], edits: Sequence[Edit] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        findings = self.related.coverage(paths, self._changes(edits), probes)
        if self.goal and not (edits or probes or self.candidate.changes):
            tell_known(self.goal.failure, self.harness, self.found_culprit, findings)
        return findings

    def evaluate(self, code: str, edits: Sequence[Edit] = ()) -> Evaluation:
        return self.harness.evaluate(code, self._changes(edits))

    def culprit(self) -> Culprit | None:
        return self.found_culprit

    def old_warnings(self) -> list[OldWarning]:
        return list(self.warnings)

    def text_at(self, commit: str, path: str) -> str | None:
        data = self.harness.repository.read(self.harness.repository.resolve(commit), path)
        return None if data is None else SourceFile(path, data).text

    def history(self, path: str, first_line: int, last_line: int) -> list[Commit]:
        first, last = (self.candidate.base_line(path, line) for line in (first_line, last_line))
        return line_history(self.harness.repository, self.harness.base, path, first, last)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.harness.repository.is_ancestor(older, newer)

    def lint_fixes(self, path: str, rules: Sequence[str]) -> list[Edit]:
        file = self.candidate.source[path]
        return file.edits_to(Ruff(self.candidate.source, path).fixed(file.text, rules))

    def ask_model(self, messages: Sequence[Message]) -> str | None:
        from workers.model_client import ModelClient, NoReply

        harness, host = self.harness, self.harness.host
        harness.budget.check()
        if not host.model.url or self._questions == host.model.rounds:
            return None
        self._questions += 1
        meter, start = harness.meters["model"], time.monotonic()
        asked = [{"role": m.role, "content": redact(m.content, host.secrets)} for m in messages]
        try:
            reply = ModelClient(host.model, meter, host.cancelled).ask(asked, harness.budget.left)
        except NoReply as why:
            self.decline(f"The model was asked no further: {why}.")
            self._questions = host.model.rounds
            return None
        finally:
            meter.add(seconds=time.monotonic() - start)
        meter.record("repair-bot", asked[-1]["content"] if asked else "")
        meter.record("model", redact(reply.content or "", host.secrets))
        return reply.content

    def rejections(self) -> list[str]:
        return list(self.rejected)

    def decline(self, reason: str) -> None:
        self.declined.append(reason)

    def _changes(self, edits: Sequence[Edit]) -> tuple[Change, ...]:
        return self.candidate.edited(edits).changes if edits else self.candidate.changes

    def _screened(self, trials: Sequence[Trial], limit: float) -> dict[int, Findings]:
        """The results of the trials that already fail in a live process, by their index."""
        harness, goal = self.harness, self.goal
        if goal is None or goal.is_slow or len(trials) < FEWEST_RIVALS:
            return {}
        control = harness.attempt(goal, self.candidate.changes)
        (run,) = harness.run_all([control], despite_obstacles=True)
        seconds = 2 * limit + len(trials) * run.seconds
        with harness.in_time():
            screened = harness.runner.screen(control, run, trials, seconds)
        found = {at: self._of_goal(one) for at, one in enumerate(screened) if one}
        return {at: findings for at, findings in found.items() if findings.failures}

    def _of_goal(self, run: Findings) -> Findings:
        assert self.goal
        return Findings(results=tuple(self.goal.results(run)), observations=run.observations)
