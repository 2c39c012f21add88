"""Lists and counts of jobs. None reads a request or a result, and none counts ended jobs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, exists, func, select

from workers.queue.job import LIVE, Job, State
from workers.queue.reader import MAX_ID, PARKED, Reader
from workers.queue.search import has_words
from workers.queue.tables import job_words, jobs

_BULKY = ("request", "context", "result", "known", "then", "on_news")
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


def matching(
    reader: Reader, text: str, *conditions: ColumnElement[bool], limit: int
) -> Sequence[Brief]:
    """The newest jobs that have every word of `text`, or its number."""
    is_listed = exists().where(jobs.c.id == job_words.c.job_id, *conditions)
    found = select(job_words.c.job_id).where(*has_words(text), is_listed)
    ids = list(reader.db.scalars(found.order_by(job_words.c.job_id.desc()).limit(limit)))
    if (number := text.strip().removeprefix("#")).isdecimal() and int(number) <= MAX_ID:
        ids.append(int(number))
    return newest(reader, jobs.c.id.in_(ids), *conditions, limit=limit)


def loads(reader: Reader) -> dict[str, Load]:
    """By queue. A job that only waits for its children is not counted."""
    # A job whose worker has fallen silent waits for another.
    queued = (jobs.c.state == State.QUEUED) | (jobs.c.lease_until < reader.now)
    query = select(
        jobs.c.queue,
        func.count().filter(queued),
        func.count().filter(~queued),
        func.min(func.coalesce(jobs.c.lease_until, jobs.c.due_at)).filter(queued),
    ).where(jobs.c.state.in_(LIVE), ~PARKED)
    rows = reader.db.execute(query.group_by(jobs.c.queue))
    return {queue: Load(*numbers) for queue, *numbers in rows}
