"""The faults. Each strikes at once, and then yields until it is time to mend the damage.

`job` is the one that is at the stage aimed at.
"""

import errno
import signal
import time
from functools import partial

from sqlalchemy import func, select

from tests.faults.rig import LEASE
from workers.queue.job import State
from workers.queue.reader import PARKED
from workers.queue.tables import events, jobs

STAGES = ("reproducing", "agent", "verifying", "pushed", "opened")
"""`pushed` is before the pull request is opened, and `opened` before that is recorded."""

_OUTAGE = 2
HELD = (jobs.c.state == State.RUNNING) & ~PARKED


def _pause(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def _victim(role, rig, job):
    """The worker that holds the job if it has this role, or else one that is busy, or up."""
    held = [job, *rig.read(lambda reader: reader.find(HELD))]
    names, members = [*(job.worker for job in held), *rig.workers()], rig.fleet.of(role)
    return next((m for name in names for m in members if m.is_called(name)), members[0])


def _end(role, how, rig, job):
    # A service manager sends SIGTERM to the worker's children as well.
    member = _victim(role, rig, job)
    member.end(how, with_children=how == signal.SIGTERM)
    while member.is_struck:
        yield


def _freeze(role, rig, job):
    member = _victim(role, rig, job)
    with rig.store.transaction():  # One that froze in a write would only hold up the rest.
        member.process.send_signal(signal.SIGSTOP)
    try:
        yield from _pause(LEASE + _OUTAGE)
        while any(member.is_called(job.worker) for job in rig.read(lambda r: r.find(HELD))):
            yield
    finally:
        member.process.send_signal(signal.SIGCONT)


def _restart(name, seconds, rig, _job):
    server = getattr(rig, name)
    server.stop()
    try:
        yield from _pause(seconds)
    finally:
        server.start()


def _double_messages(rig, job):
    """A second message for this job, and for each that is queued while the fault lasts."""
    rig.store.ring(job.id, job.queue)
    seen = rig.read(lambda reader: reader.db.scalar(select(func.max(events.c.id))))
    queued = select(events.c.id, events.c.job_id, jobs.c.queue).join(jobs).order_by(events.c.id)
    for _ in _pause(_OUTAGE):
        with rig.store.reading() as reader:
            rows = reader.db.execute(queued.where(events.c.id > seen, events.c.stage == "queue"))
            for row in rows.all():
                seen = row.id
                rig.store.ring(row.job_id, row.queue)
        yield


def _fill_disk(rig, _job):
    assert rig.disk.is_mount(), "only a disk of the drill's own may be filled"
    filler = rig.disk / "filler"
    try:
        with filler.open("wb", buffering=0) as file:
            for _ in _pause(_OUTAGE + 1):
                _fill(file)  # Again and again, as failed jobs free their space.
                yield
    finally:
        filler.unlink()


def _fill(file):
    try:
        while True:
            file.write(bytes(2**20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise


def _fail_forge(rig, _job):
    rig.github.is_down = True
    yield from _pause(_OUTAGE + 1)
    rig.github.is_down = False


def _stall_forge(rig, _job):
    rig.github.stalls_next_write = True
    yield


ON_ONE_MACHINE = {
    "kill -9 runner": partial(_end, "runner", signal.SIGKILL),
    "kill -9 forge worker": partial(_end, "forge", signal.SIGKILL),
    "kill -9 web": partial(_end, "web", signal.SIGKILL),
    "SIGTERM runner": partial(_end, "runner", signal.SIGTERM),
    "SIGTERM forge worker": partial(_end, "forge", signal.SIGTERM),
    "freeze runner": partial(_freeze, "runner"),
    "freeze forge worker": partial(_freeze, "forge"),
    "double messages": _double_messages,
    "fill disk": _fill_disk,
    "forge fails": _fail_forge,
    "forge times out": _stall_forge,
}
FAULTS = {
    "sqlite": ON_ONE_MACHINE,
    "postgresql": {
        **ON_ONE_MACHINE,
        "restart Redis empty": partial(_restart, "redis", _OUTAGE),
        "restart PostgreSQL": partial(_restart, "postgres", LEASE + 1),
    },
}


def faults_at(setup, stage):
    """While the agent works, only those that can reach its runner."""
    return [f for f in FAULTS[setup] if stage != "agent" or not ("forge" in f or "web" in f)]
