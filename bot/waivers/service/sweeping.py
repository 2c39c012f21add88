"""A sweep as a job: rounds of retests on the runners, and then its pull requests.

The handler runs from the top after each round. A round is short, so that repairs get ahead of the
next one, and what it showed is in the records even if the sweep goes no further.
"""

from collections.abc import Iterator, Sequence

from bot.service.orders import TicketOrder, TicketResult, ticket_job
from bot.service.served import Service
from bot.service.steps import wait_for
from bot.settings.repository import read_settings
from bot.tickets.ticket import Ticket
from bot.waivers.decisions import WaiverDecision
from bot.waivers.plan import Machines, RetestPlan
from bot.waivers.removal import Removal
from bot.waivers.service.closed_bugs import closed_issues
from bot.waivers.service.offering import offer_removals
from bot.waivers.service.orders import SweepOrder
from bot.waivers.service.records import WaiverRecords, mark_closed
from bot.waivers.sweep import Sweep
from fixers.wording import count
from workers.queue.handler import Done, Work
from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, Job, NewJob, Priority, Worker
from workers.queue.kinds import retest_job
from workers.retest.request import RetestRequest, Retests, Tally, WaiverToRetest
from workers.runner.gpus import normalise
from workers.runner.trial import Project
from workers.waivers.waiver import Waiver

ROUND = 25
"""Waivers in one round."""


def handle_sweep(service: Service, work: Work) -> Done:
    children = work.children()
    wait_for(children)
    return _SweepJob(service, work, children).run()


class _SweepJob:
    def __init__(self, service: Service, work: Work, children: Sequence[Job]) -> None:
        self._work, self._children = work, children
        self._order = SweepOrder.model_validate(work.job.request)
        self._served = served = service.served(self._order.repository)
        self._branch = branch = served.unless_default(self._order.branch)
        commit = children[0].request["commit"] if children else served.base(branch).commit
        self._sweep = Sweep(served.repository, commit, read_settings(served.repository, commit))
        self._records = WaiverRecords(served.name, self._sweep, branch)
        self._chosen = list(filter(self._order.choice.takes, self._records.waivers))

    def run(self) -> Done:
        if not self._chosen:
            place = f"`{self._branch}`" if self._branch else "the default branch"
            result = TicketResult(summary=f"There is no such waiver on {place}.")
            return Done(result.model_dump(mode="json"), "kept")
        if not self._children:
            self._sync_records()
        answers = [_answer(child) for child in self._children]
        sent = dict.fromkeys(c.waiver for request, _ in answers for c in request.candidates)
        decisions = self._sweep.judge(list(sent), RetestPlan(), answers)
        with self._work.store.reading() as reader:
            waiting = [w for w in self._records.by_urgency(reader) if w not in sent]
            machines = _machines(reader.workers())
            flaky = {r.waiver for r in self._records.decisions(reader) if r.telling == "flaky"}
        waiting = list(filter(self._order.choice.takes, waiting))
        plan = self._sweep.plan(waiting, machines, flaky)
        runnable = {c.waiver for candidates in plan.candidates.values() for c in candidates}
        decisions += self._sweep.judge([w for w in waiting if w not in runnable], plan, ())
        with self._work.transaction() as tx:
            self._records.record(tx, decisions)
        batch = [waiver for waiver in waiting if waiver in runnable][:ROUND]
        wait_for(new=list(self._round(plan, batch, answers)))
        return self._finish(decisions)

    def _sync_records(self) -> None:
        closed = closed_issues(self._served.forge, self._chosen)
        with self._work.transaction() as tx:
            self._records.sync(tx)
            mark_closed(tx, self._served.name, closed)

    def _round(
        self,
        plan: RetestPlan,
        batch: Sequence[Waiver],
        answers: Sequence[tuple[RetestRequest, Retests]],
    ) -> Iterator[NewJob]:
        """A job for each GPU type and count. They share what is left of the budget."""
        settings = self._sweep.settings
        budget = 60 * settings.sweep.gpu_minutes
        spent = sum(answer.seconds * request.gpus for request, answer in answers)
        is_cut = any(t.finding == "untried" for _, answer in answers for t in answer.tallies)
        if spent >= budget or is_cut:
            return
        groups: dict[tuple[str | None, int], list[WaiverToRetest]] = {}
        for gpu, planned in plan.candidates.items():
            for candidate in (c for c in planned if c.waiver in batch):
                groups.setdefault((gpu, candidate.gpus or 1), []).append(candidate)
        for (gpu, gpus), candidates in groups.items():
            project = Project(repo=self._served.forge.clone_url, gpu=gpu, options=settings.runner)
            parts = len(groups) * gpus
            request = self._sweep.request(project, candidates, budget / parts, spent / parts)
            title = f"Retest {count(len(candidates), 'waiver')} on {gpu or 'any runner'}"
            yield retest_job(request, title=title, priority=Priority.SWEEP)

    def _finish(self, decisions: Sequence[WaiverDecision]) -> Done:
        removal = Removal(
            self._sweep, sorted(decisions, key=lambda r: (r.waiver.path, r.waiver.line))
        )
        offers = offer_removals(self._served, self._work, branch=self._branch)
        summary = f"Of {count(len(self._chosen), 'waiver')}, {len(removal.removed)} can go."
        if left := len(self._chosen) - len(decisions):
            summary += f" The budget leaves {left} to the next sweep."
        refusals = dict.fromkeys(offer.why for offer in offers.values() if not offer.is_offered)
        own = (offers.get(decision.waiver.bug) or offers.get(None) for decision in removal.removed)
        result = TicketResult(
            summary=" ".join([summary, *refusals]),
            pull_request=next((offer.pull.url for offer in own if offer and offer.pull), None),
            details=removal.write_up().body,
        )
        repairs = tuple(self._repairs(decisions)) if self._sweep.settings.sweep.repair else ()
        outcome = "removed" if removal.removed else "kept"
        return Done(result.model_dump(mode="json"), outcome, then=repairs)

    def _repairs(self, decisions: Sequence[WaiverDecision]) -> Iterator[NewJob]:
        """A ticket for each waiver whose tests fail every time, once in the waiver's life."""
        for decision in decisions:
            tally = next((t for t in decision.tallies if t.finding == "fails" and t.failing), None)
            # A repair lifts the lines of the waiver file, but no mark.
            if tally and decision.waiver not in self._sweep.inventory.marks:
                ticket = Ticket(
                    id=decision.waiver.bug,
                    title=f"The waived test {decision.waiver.test} still fails",
                    tests=tally.failing,
                    branch=self._branch,
                    gpu=None if tally.platform == "CPU" else normalise(tally.platform),
                )
                key = f"{self._served.name}:waiver:{self._records.key(decision.waiver)}"
                key += f":{self._branch}" if self._branch else ""
                order = TicketOrder(repository=self._served.name, ticket=ticket)
                yield ticket_job(order, key=key, priority=Priority.SWEEP)


def _answer(child: Job) -> tuple[RetestRequest, Retests]:
    request = RetestRequest.model_validate(child.request)
    if child.result:
        return request, Retests.model_validate(child.result)
    tally = Tally(
        finding="blocked", platform=request.project.gpu or "CPU", detail=child.error or ""
    )
    seconds = (child.ended_at or 0) - (child.started_at or child.ended_at or 0)
    return request, Retests(tallies=(tally,) * len(request.candidates), seconds=seconds)


def _machines(workers: Sequence[Worker]) -> Machines:
    """None is always listed: a test that needs no GPU type can wait for any runner."""
    machines: dict[str | None, int] = {None: 0}
    for queue, gpus in (item for worker in workers for item in worker.queues.items()):
        if queue not in (CPU_QUEUE, FORGE_QUEUE):
            machines[queue] = max(gpus, machines.get(queue, 0))
    return machines
