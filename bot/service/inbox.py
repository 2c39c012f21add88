"""Stores events in the order of their arrival, each once, until a forge worker dispatches them."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, insert, select, update

from bot.forge.events import ForgeEvent
from bot.service.tables import deliveries
from workers.queue.job import NewJob, Priority, State
from workers.queue.reader import Reader
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction

DISPATCH = "dispatch"
_BATCH = 200


class Arrival(ForgeEvent):
    order: int
    """Grows with each event that is stored."""
    at: float


def record(tx: Transaction, events: Mapping[str, ForgeEvent]) -> set[str]:
    """Store events under their keys, and give the keys that are new."""
    keys, known = list(events), set[str]()
    for start in range(0, len(keys), _BATCH):
        some = deliveries.c.key.in_(keys[start : start + _BATCH])
        known.update(tx.db.scalars(select(deliveries.c.key).where(some)))
    rows = [
        {"key": key, "at": tx.now, "dispatched": False, "event": event.model_dump(mode="json")}
        | {"repository": event.repository, "number": event.number, "kind": event.kind}
        for key, event in events.items()
        if key not in known
    ]
    if rows:
        tx.db.execute(insert(deliveries), rows)
        call_dispatcher(tx)
    return events.keys() - known


def call_dispatcher(tx: Transaction) -> None:
    queued = select(jobs.c.id).where(jobs.c.state == State.QUEUED, jobs.c.kind == DISPATCH)
    if tx.db.scalar(queued.limit(1)) is None:
        tx.submit(NewJob(kind=DISPATCH, title="Act on events", priority=Priority.HIGH))


def take(tx: Transaction) -> list[Arrival]:
    """The oldest events that are not yet dispatched. They are once `tx` commits."""
    taken = _read(tx, ~deliveries.c.dispatched, limit=_BATCH)
    chosen = deliveries.c.id.in_([arrival.order for arrival in taken])
    tx.db.execute(update(deliveries).where(chosen).values(dispatched=True))
    return taken


def arrivals(reader: Reader, repository: str, number: int) -> list[Arrival]:
    """What has happened to one issue or pull request, oldest first."""
    return _read(reader, (deliveries.c.repository == repository) & (deliveries.c.number == number))


def recorded_heads(reader: Reader, repository: str) -> dict[int | None, str | None]:
    """The latest head on record for each pull request."""
    heads = (deliveries.c.repository == repository) & (deliveries.c.kind == "pull_head")
    return {arrival.number: arrival.commit for arrival in _read(reader, heads)}


def prune(tx: Transaction) -> None:
    old = deliveries.c.at < tx.now - tx.options.keep_log_days * 24 * 3600
    tx.db.execute(delete(deliveries).where(old, deliveries.c.dispatched))


def _read(reader: Reader, which: ColumnElement[bool], limit: int | None = None) -> list[Arrival]:
    query = select(deliveries).where(which).order_by(deliveries.c.id).limit(limit)
    return [Arrival(**row.event, order=row.id, at=row.at) for row in reader.db.execute(query)]
