"""Stores a job that a person hands in, within the limit on jobs a minute."""

import math

from fastapi import HTTPException
from sqlalchemy import select

from workers.queue.job import Job, NewJob
from workers.queue.store import Store
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction


def admit(store: Store, new: NewJob, per_minute: int, after_id: int | None = None) -> Job:
    with store.transaction() as tx:
        if not (new.key and tx.find(jobs.c.key == new.key)):
            _require_room(tx, per_minute)
        return tx.submit(new, after_id=after_id)


def _require_room(tx: Transaction, per_minute: int) -> None:
    latest = select(jobs.c.created_at).where(jobs.c.asked).order_by(jobs.c.id.desc())
    oldest_that_counts = tx.db.scalar(latest.offset(per_minute - 1).limit(1)) or 0
    if (pause := oldest_that_counts + 60 - tx.now) > 0:
        message = f"The limit is {per_minute} jobs a minute (`intake.jobs_per_minute`)."
        raise HTTPException(429, message, {"Retry-After": str(math.ceil(pause))})
