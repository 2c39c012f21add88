"""Files tickets a few at a time, and strikes with the next fault as each stage is reached."""

import threading
import time
from collections import Counter, deque
from contextlib import suppress
from itertools import starmap

from sqlalchemy import func, select

from bot.service.tables import groups
from tests.faults.faults import FAULTS, HELD
from tests.faults.fleet import processes_in
from tests.faults.rig import Rig
from tests.faults.tickets import Ticket, outcome_of, plant, violations
from tests.waiting import wait_for
from workers.queue.database import STORE_ERRORS
from workers.queue.job import LIVE, State
from workers.queue.tables import events, jobs

_EVENT_STAGES = {"reproduce": "reproducing", "verify": "verifying", "Asking the agent": "agent"}
_AT_ONCE = 3
_PATIENCE = 240
"""Seconds in which some ticket must end."""


class Drill:
    """Faults overlap, but one that still lasts does not strike again."""

    def __init__(self, stack, folder, setup, workers, plans):
        """A plan lists the faults for each stage; None spares a ticket. Each is used up in turn."""
        self._plans = plans
        self.struck, self.tickets, self.stuck = [], [], []
        self._faults, self._lasting, self._lock = FAULTS[setup], {}, threading.RLock()
        self._last_event, self._reached, self._victims = 0, set(), []
        self.rig = Rig(stack, folder, setup, workers, self._on_forge_stage)
        stack.callback(lambda: [fault.close() for fault in self._lasting.values()])
        self.rig.wait_until_up()

    def run(self, tickets):
        """See each ticket, a kind and a bug, to its end. False if the service got stuck."""
        waiting, flying = deque(starmap(Ticket, tickets)), []
        self.tickets += waiting
        plant(self.rig, waiting)
        deadline = time.monotonic() + _PATIENCE
        while waiting or flying or self._lasting or not self._is_idle():
            while waiting and len(flying) < _AT_ONCE:
                flying.append(waiting.popleft())
            for ticket in flying:
                if not ticket.is_filed:
                    ticket.file(self.rig)
            for _ in range(4):
                self._step()
            if (left := self._unended(flying)) != flying:
                flying, deadline = left, time.monotonic() + _PATIENCE
            if time.monotonic() > deadline:
                self.stuck.append(f"stuck, with {flying} open")
                return False
        return True

    def tally(self):
        """Stops the service, to see what it leaves."""
        rig = self.rig
        rig.wait_until_up()
        wrong = self.stuck or [*violations(rig, self.tickets), *self._scratch_in_use()]
        rig.fleet.stop()
        every = rig.read(lambda reader: reader.find())
        failed = (job for job in every if job.state is State.FAILED)
        wrong += [f"job {j.id}: {j.error}" for j in failed if outcome_of(j) != "set aside"]
        wrong += rig.fleet.crashes + rig.github.wrong
        wrong += [f"left: {x}" for x in (*rig.scratch.iterdir(), *processes_in(rig.folder))]
        kinds = {job.id: ticket.kind for ticket in self.tickets for job in rig.read(ticket.jobs)}
        return {
            "tickets": len(self.tickets),
            "jobs": len(every),
            "outcomes": Counter(outcome_of(job) for job in every if job.asked and job.ended_at),
            "pull requests": len(rig.repo.pulls()),
            "lost leases": sum(job.kills for job in every),
            "retries": self._count("Next try in %"),
            "handed back": self._count("Handed back %"),
            "struck": self.struck,
            "kinds struck": Counter(kinds[job] for job in self._victims),
            "violations": wrong,
        }

    def _step(self):
        time.sleep(0.2)
        with self._lock, suppress(*STORE_ERRORS):
            self.rig.fleet.revive()
            for name, fault in list(self._lasting.items()):
                if next(fault, "over") == "over":
                    del self._lasting[name]
            for stage, job in self.rig.read(self._runner_stages):
                self._strike(stage, job)

    def _runner_stages(self, reader):
        """The jobs that have just come to a stage for the first time, and are still there."""
        new = select(events).where(events.c.id > self._last_event).order_by(events.c.id)
        rows = reader.db.execute(new).all()
        self._last_event = rows[-1].id if rows else self._last_event
        latest = {
            row.job_id: _EVENT_STAGES.get(row.stage, _EVENT_STAGES.get(row.text)) for row in rows
        }
        fresh = [(s, id) for id, s in latest.items() if s and (s, id) not in self._reached]
        self._reached.update(fresh)
        return [(stage, job) for stage, id in fresh for job in reader.find(jobs.c.id == id, HELD)]

    def _on_forge_stage(self, stage):
        publishing = select(groups.c.job_id).where(groups.c.branch != "", groups.c.pull.is_(None))
        with self._lock, suppress(*STORE_ERRORS):
            for job in self.rig.read(lambda r: r.find(jobs.c.id.in_(publishing), HELD))[:1]:
                self._strike(stage, job)

    def _strike(self, stage, job):
        plan = next((plan for plan in self._plans if plan.get(stage)), {})
        for name in [name for name in plan.get(stage, ()) if name not in self._lasting][:1]:
            if name:
                fault = self._faults[name](self.rig, job)
                next(fault)
                self._lasting[name] = fault
                self.struck.append((name, stage))
                self._victims.append(job.parent_id or job.id)
            plan[stage].remove(name)

    def _unended(self, tickets):
        with suppress(*STORE_ERRORS), self.rig.store.reading() as reader:
            return [t for t in tickets if not t.has_ended(reader)]
        return tickets

    def _is_idle(self):
        return not self.rig.read(lambda reader: reader.find(jobs.c.state.in_(LIVE)))

    def _scratch_in_use(self):
        """An idle worker keeps one folder, with nothing in it. A dead one's is soon swept."""
        try:
            wait_for(lambda: not any(self.rig.scratch.glob("*/*")), 30)
        except AssertionError:
            yield from (f"left by a job: {path}" for path in self.rig.scratch.glob("*/*"))

    def _count(self, text):
        query = select(func.count()).where(events.c.text.like(text))
        return self.rig.read(lambda reader: reader.db.scalar(query))
