"""The job of `/bot run`: once its stages have ended on runners, it sums up their results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.commands.replies import SUCCESS, render
from bot.commands.runs.comparison import FailedTest, compared_failures
from bot.commands.runs.judging import Part, judge
from bot.service.orders import TicketResult
from bot.service.served import Service
from fixers.frozen import Frozen
from fixers.wording import count
from workers.queue.handler import Done, Work
from workers.queue.job import State
from workers.queue.transaction import Transaction

RUN, FAIL_FAST = "run", "fail_fast"
_FAILURES_KEPT = 500


class PlannedPart(Frozen):
    stage: str
    reused: int | None = None
    """The job that passed it earlier. Without one, it is a child of the run."""


class RunOrder(Frozen):
    repository: str
    base: str
    fork_point: str
    parts: tuple[PlannedPart, ...]
    is_partial: bool
    each_must_pass: bool
    """A test that was asked for by name is not verified by a skip."""


class RunResult(TicketResult):
    failures: tuple[FailedTest, ...] = ()


@dataclass(frozen=True)
class StageResult:
    name: str
    parts: list[Part]
    run_id: int
    must_pass: bool

    def tally(self, *statuses: str) -> int:
        return sum(part.tally(*statuses) for part in self.parts)

    @property
    def faults(self) -> list[str]:
        faults = list(dict.fromkeys(fault for part in self.parts for fault in part.faults))
        if self.must_pass and not (faults or self.tally("passed", "failed")):
            return ["It was skipped, which verifies nothing."]
        return faults

    @property
    def is_clean(self) -> bool:
        return not (self.faults or self.tally("failed"))

    @property
    def verdict(self) -> str:
        if not self.is_clean:
            ran = [part for part in self.parts if part.job.state is not State.CANCELLED]
            is_stopped = len(ran) < len(self.parts) and all(part.is_clean for part in ran)
            return "stopped" if is_stopped else "failed"
        if all(part.job.parent_id != self.run_id for part in self.parts):
            return f"reused from job {self.parts[0].job.parent_id}"
        return "passed" if self.tally("passed") else "all skipped"


def part_key(command_key: str, index: int) -> str:
    return f"{command_key}:part:{index}"


def handle_run(service: Service, work: Work) -> Done:
    order = RunOrder.model_validate(work.job.request)
    parts = _parts(work, order)
    failures = compared_failures(work, parts, order.fork_point)
    by_stage = defaultdict(list)
    for part in parts:
        by_stage[part.stage].append(part)
    stages = [
        StageResult(name, own, work.job.id, order.each_must_pass) for name, own in by_stage.items()
    ]
    is_green = all(stage.is_clean for stage in stages) and any(part.passed for part in parts)
    facts = {"order": order, "stages": stages, "failures": failures}
    result = RunResult(
        summary=_summary(stages, is_green),
        details=render(service.served(order.repository), order.base, "command_run.md.j2", **facts),
        failures=tuple(failures[:_FAILURES_KEPT]),
    )
    return Done(result.model_dump(mode="json"), SUCCESS if is_green else "failure")


def _parts(work: Work, order: RunOrder) -> list[Part]:
    """Goes by the plan and not by the children, so that no stage can be missing unnoticed."""
    children = {child.key: child for child in work.children()}
    return [
        judge(
            part.stage,
            work.store.job(part.reused)
            if part.reused
            else children[part_key(work.job.key or "", index)],
        )
        for index, part in enumerate(order.parts)
    ]


def _summary(stages: Sequence[StageResult], is_green: bool) -> str:
    passed, failed = (sum(stage.tally(word) for stage in stages) for word in ("passed", "failed"))
    if is_green:
        return f"{count(passed, 'test')} passed in {count(len(stages), 'stage')}."
    if faulty := sum(not stage.is_clean for stage in stages):
        tests = f", with {count(failed, 'failing test')}" if failed else ""
        return f"{faulty} of {count(len(stages), 'stage')} did not pass{tests}."
    return "Every test was skipped, so nothing was tested."


def handle_fail_fast(_service: Service, work: Work) -> Done:
    """Follows each part of a run, and stops the other parts if this one did not pass."""
    ended = work.followed()
    if ended.state is State.CANCELLED or judge(ended.title, ended).is_clean:
        return Done()

    def stop(tx: Transaction) -> None:
        for other in tx.children(ended.parent_id or 0):
            if other.then and other.then.kind == FAIL_FAST:
                tx.cancel(other.id, f"It was stopped, as `{ended.title}` failed.")

    return Done(write=stop)
