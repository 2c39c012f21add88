"""Takes a candidate patch to the gate, and keeps it only if the bot may offer it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fixers.lab import Culprit
from fixers.source import Source
from workers.git import Change
from workers.git.patches import binary_diff
from workers.repair.candidate import Candidate
from workers.repair.offer import doubts_of, refusal
from workers.repair.report import Choice, Intent, Patch, WaiverRuling
from workers.repair.search.unwaive import decide_on_waivers
from workers.repair.stop import Rejected, Stop
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.related import Related
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import Diff
from workers.verify.evidence import Check, Evidence
from workers.verify.verify import judge, static_findings


@dataclass(frozen=True)
class ProvedPatch:
    """A patch, and the evidence for its tree."""

    candidate: Candidate
    goal: Goal | None
    patch: Patch
    evidence: Evidence
    waivers: tuple[WaiverRuling, ...]
    doubts: tuple[str, ...] = ()
    """Those of the search, beside the gate's."""
    reason: str | None = None
    """Why the culprit's change is taken as meant, or as an accident."""
    is_stopgap: bool = False

    @property
    def checks(self) -> tuple[Check, ...]:
        """With no failing test, the fixer's proof stands first."""
        proof = " ".join(step.proof or "" for step in self.candidate.steps)
        return (
            *([] if self.goal else [Check(name="proved", summary=proof)]),
            *self.evidence.checks,
        )

    def choice(self, intent: Intent) -> Choice:
        """The patch, held back until a person gives this answer."""
        steps = self.candidate.steps
        findings = (finding.sentence for finding in self.evidence.findings)
        return Choice(
            intent=intent,
            title=steps[0].title,
            summary=" ".join(dict.fromkeys(step.fix for step in steps)),
            patch=self.patch,
            doubts=(*doubts_of(steps), *findings, *self.doubts),
            is_stopgap=self.is_stopgap,
        )


@dataclass(frozen=True)
class Gatekeeper:
    """Applies the gate and the bot's own limits to a candidate. Each method raises `Rejected`."""

    harness: Harness
    related: Related
    culprit: Culprit | None = None
    last_good: Source | None = None

    @cached_property
    def diff(self) -> Callable[[Source, tuple[Change, ...]], Diff]:
        """Makes a `Diff`, and reuses it for the same patch, so that its files are parsed once."""
        return lru_cache(maxsize=2)(Diff)

    def check_text(self, candidate: Candidate, goal: Goal | None) -> None:
        """Turn a candidate down by its text, before any run is spent on it."""
        diff = self.diff(candidate.base, candidate.changes)
        context = StaticContext(diff, goal, self.last_good, self.harness.request.waivers)
        if why := refusal(candidate.steps, context, static_findings(context)):
            raise Rejected(why)
        if goal is None and not all(step.proof for step in candidate.steps):
            raise Rejected("No test fails, and nothing proves that the change is safe.")

    def prove(self, candidate: Candidate, goal: Goal | None) -> ProvedPatch:
        harness = self.harness
        self.check_text(candidate, goal)
        waivers = decide_on_waivers(candidate, goal, harness) if goal else ()
        unwaived = harness.waivers.without(waiver.line for waiver in waivers if waiver.removed)
        context = RunContext(
            self.diff(candidate.base, (*candidate.changes, *unwaived)),
            goal,
            self.last_good,
            harness.request.waivers,
            harness=harness,
            related=self.related,
            culprit=self.culprit,
        )
        evidence = judge(context)
        flaky = next((finding for finding in evidence.findings if finding.check == "flaky"), None)
        if goal and flaky:
            raise Stop.flaky(goal, flaky.text, evidence.checks[0].runs[-1].command)
        if why := refusal(candidate.steps, context, evidence.findings):
            raise Rejected(why)
        patch = patch_of(candidate, context.diff, evidence, harness)
        return ProvedPatch(candidate, goal, patch, evidence, waivers)


def patch_of(candidate: Candidate, diff: Diff, evidence: Evidence, harness: Harness) -> Patch:
    """`diff` is what the gate judged: the candidate, and the waivers that go with it."""
    return Patch(
        base=harness.base,
        tree=evidence.tree,
        changes=diff.changes,
        diff=harness.repository.diff(harness.base, evidence.tree),
        exact_diff=binary_diff(harness.repository, harness.base, evidence.tree),
        edits=candidate.edits,
        steps=candidate.steps,
        test_files=tuple(filter(harness.source.is_test, diff.paths)),
    )
