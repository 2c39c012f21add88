"""What one repair has found so far, and the report that is made of it."""

from dataclasses import dataclass, field, replace

from fixers.analysis.numbers.divergence import Divergence
from fixers.problem import Remark
from fixers.proposal import Exhibit
from fixers.wording import count, listing
from workers.repair.explain.unparsed import unparsed
from workers.repair.offer import BY_A_MODEL, doubts_of
from workers.repair.report import Check, Choice, Outcome, RepairRequest, Report
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.stop import Stop
from workers.repair.suspects import suspects
from workers.repair.upgrade.inquiry import UpgradeInquiry
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_MOST_REJECTIONS = 40


@dataclass
class RepairState:
    request: RepairRequest
    harness: Harness
    search: Search
    named: tuple[str, ...] = ()
    """The ids that the request names."""
    tests: tuple[str, ...] = ()
    remark: Remark | None = None
    goal: Goal | None = None
    reproduced: Check | None = None
    inquiry: UpgradeInquiry | None = None
    proved: ProvedPatch | None = None
    ending: Stop | None = None
    """Why the repair stopped with no patch."""
    divergence: Divergence | None = None
    measurements: list[Exhibit] = field(default_factory=list)
    command: str = ""
    ran_out: bool = False

    @property
    def choices(self) -> tuple[Choice, ...]:
        return self.ending.choices if self.ending else ()

    def stop(self, ending: Stop) -> None:
        self.ending = ending
        self.goal = ending.goal or self.goal
        self.tests = ending.tests or self.tests
        self.command = ending.command

    def run_out(self) -> None:
        spent = f"The budget of {self.harness.budget.total:.0f} s ran out before"
        summary = f"{spent} a patch was proved."
        if self.goal is None and self.remark is None:
            summary = f"{spent} the failure was reproduced: `--budget` must allow for the tests."
        self.stop(Stop(Outcome.NO_FIX, summary))
        self.ran_out = True

    def add_choice(self, choice: Choice) -> None:
        ending = self.ending or Stop(*self._conclusion())
        self.ending = replace(ending, choices=(*ending.choices, choice))

    def report(self) -> Report:
        harness, proved = self.harness, self.proved
        goal = proved.goal if proved else self.goal
        failure = goal.failure if goal else self.ending.failure if self.ending else None
        outcome, summary = self._conclusion()
        meters = [meter for meter in harness.meters.values() if meter.transcript]
        summary = " ".join([summary, *(() if proved else self.search.endings)])
        has_searched = bool(self.search.fixers_asked) or harness.options.fixers == ()
        is_open = outcome == Outcome.NO_FIX and has_searched and not (goal and goal.is_slow)
        # A proved undo shows the lines better than a traced run of the related tests could.
        is_open &= not any(choice.intent == "unintended" for choice in self.choices)
        notes = [note for note in harness.notes if note not in summary]
        notes += unparsed(failure, harness.source) if failure and not proved else ()
        repeated = self.reproduced.runs[-1].command if self.reproduced else ""
        return Report(
            outcome=outcome,
            summary=summary,
            base=harness.base,
            tests=tuple(t for t in goal.tests if t not in goal.excused) if goal else self.tests,
            failure=failure,
            remark=self.remark,
            patch=proved.patch if proved else None,
            checks=(*filter(None, [self.reproduced]), *(proved.checks if proved else ())),
            doubts=tuple(dict.fromkeys(self._doubts(proved))) if proved else (),
            findings=proved.evidence.findings if proved else (),
            support=proved.evidence.support if proved else None,
            examples=proved.evidence.examples if proved else (),
            choices=self.choices,
            reason=proved.reason if proved else None,
            is_stopgap=bool(proved and proved.is_stopgap),
            rejected=tuple(dict.fromkeys(self.search.rejected))[:_MOST_REJECTIONS],
            culprit=self.search.culprit,
            divergence=self.divergence,
            upgrade=self.inquiry.upgrade() if self.inquiry else None,
            suspects=suspects(failure, self.search, may_run=is_open) if failure else (),
            waivers=proved.waivers if proved else (),
            measurements=tuple(self.measurements),
            notes=tuple(dict.fromkeys([*notes, *(m.usage.sentence for m in meters)])),
            usage=tuple(meter.usage for meter in meters),
            command=self.command or repeated,
            environment=harness.runner.environment,
            timings=harness.budget.timings,
        )

    def _conclusion(self) -> tuple[Outcome, str]:
        if self.proved:
            return Outcome.FIXED, "The patch passed every check."
        if self.ending:
            return self.ending.outcome, self.ending.summary
        if self.goal and self.goal.predecessors:
            return Outcome.FLAKY, "The test passes alone, and fails after other tests."
        tried = sum(bool(rejection.diff) for rejection in self.search.rejected)
        subject = "The failure is reproduced" if self.goal else "The code is left as it is"
        asked = listing(self.search.fixers_asked, 20)
        what = f"no fixer has a patch for it{f' (asked: {asked})' * bool(asked)}"
        if tried:
            what = f"of {count(tried, 'proposal')}, none passed the gate"
        summary = f"{subject}: {what}."
        if self.search.was_cut:
            summary += " Part of the search ran out of its share of the budget."
        elif asked and self.goal:
            summary += " The search stopped, as no likely candidate was left."
        return Outcome.NO_FIX, summary

    def _doubts(self, proved: ProvedPatch) -> list[str]:
        doubts = doubts_of(proved.candidate.steps)
        if proved.evidence.support and not self.harness.options.draft_model_patches:
            doubts = [doubt for doubt in doubts if doubt != BY_A_MODEL]
        doubts += [finding.sentence for finding in proved.evidence.findings]
        doubts += proved.doubts
        wanted, environment = self.harness.request.project.gpu, self.harness.runner.environment
        if wanted and not self.harness.runs_on(wanted):
            doubts.append(
                f"This is not verified on {wanted}: the tests ran on {environment.device}."
            )
        return doubts
