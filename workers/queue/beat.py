"""Periodic jobs. Beat only ticks; the store decides whether a period has had its job."""

from collections.abc import Mapping
from contextlib import suppress

from workers.queue.broker import TICK_TASK, Broker, route
from workers.queue.database import STORE_ERRORS
from workers.queue.job import FORGE_QUEUE, NewJob
from workers.queue.store import Store

_TICK_SECONDS = 60


def run_beat(broker: Broker, schedules: Mapping[str, float]) -> None:
    """`schedules` gives the seconds between jobs of each kind. Beat keeps no state of its own."""
    broker.app.conf.beat_schedule = {
        kind: {
            "task": TICK_TASK,
            "args": (kind, seconds),
            "schedule": min(seconds, _TICK_SECONDS),
            "options": {"queue": route(FORGE_QUEUE)},
        }
        for kind, seconds in schedules.items()
    }
    broker.app.Beat(scheduler="celery.beat:Scheduler", quiet=True, redirect_stdouts=False).run()


def submit_periodic(store: Store, kind: str, seconds: float) -> None:
    """One job in each period, however often beat restarts, and none until the last ends."""
    subject = f"periodic:{kind}"
    # The next tick makes up for one that finds the store down.
    with suppress(*STORE_ERRORS), store.transaction() as tx:
        if not tx.live(subject):
            key = f"{subject}:{tx.now // seconds * seconds}"
            tx.submit(NewJob(kind=kind, title=f"Scheduled {kind}", subject=subject, key=key))
