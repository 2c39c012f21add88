"""Lists and counts of jobs. None reads a request or a result, and none counts ended jobs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, func, select

from workers.queue.job import LIVE, Job, State
from workers.queue.reader import PARKED, Reader
from workers.queue.tables import jobs

_BULKY = ("request", "context", "result", "then", "on_news")
_BRIEF = select(*(jobs.c[name] for name in Job.model_fields if name not in _BULKY))

Brief = Row[*tuple[Any, ...]]
"""The fields of a `Job`, without the large ones."""


class Load(NamedTuple):
    queued: int = 0
    running: int = 0
    oldest: float | None = None
    """Since when the longest wait has lasted."""


def newest(
    reader: Reader, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[Brief]:
    query = _BRIEF.where(*conditions).order_by(jobs.c.id.desc()).limit(limit)
    return reader.db.execute(query).all()


def loads(reader: Reader) -> dict[str, Load]:
    """By queue. A job that only waits for its children is not counted."""
    queued = jobs.c.state == State.QUEUED
    query = select(
        jobs.c.queue,
        func.count().filter(queued),
        func.count().filter(~queued),
        func.min(jobs.c.due_at).filter(queued),
    ).where(jobs.c.state.in_(LIVE), ~PARKED)
    rows = reader.db.execute(query.group_by(jobs.c.queue))
    return {queue: Load(*numbers) for queue, *numbers in rows}
