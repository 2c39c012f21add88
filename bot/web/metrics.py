"""Prometheus metrics. They are read from the job store, so they cover every process."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from bot.service.tables import deliveries, groups
from workers.queue.listing import loads
from workers.queue.reader import Reader
from workers.queue.store import Store
from workers.queue.tables import jobs


class StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        with self._store.reading() as reader:
            metrics = [*_queues(reader), *_history(reader)]
        yield from metrics


def _gauge(name: str, about: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"repair_bot_{name}", about, labels=labels)


def _queues(reader: Reader) -> Iterator[Metric]:
    live = _gauge("queue_jobs", "Jobs that wait for a worker or hold one.", "queue", "state")
    waits = _gauge("queue_wait_seconds", "How long the oldest queued job has waited.", "queue")
    for queue, load in loads(reader).items():
        live.add_metric([queue, "queued"], load.queued)
        live.add_metric([queue, "running"], load.running)
        waits.add_metric([queue], max(reader.now - (load.oldest or reader.now), 0))
    workers = _gauge("workers", "Live workers.", "queue")
    for queue, count in Counter(q for worker in reader.workers() for q in worker.queues).items():
        workers.add_metric([queue], count)
    pending = _gauge("pending_events", "Stored events that no forge worker has acted on.")
    undispatched = select(func.count()).where(~deliveries.c.dispatched)
    pending.add_metric([], reader.db.scalar(undispatched) or 0)
    yield from (live, waits, workers, pending)


def _history(reader: Reader) -> Iterator[Metric]:
    asked = _gauge("jobs", "Jobs that people asked for.", "state", "outcome")
    by = (jobs.c.state, jobs.c.outcome)
    for state, outcome, count in reader.db.execute(
        select(*by, func.count()).where(jobs.c.asked).group_by(*by)
    ):
        asked.add_metric([state, outcome or ""], count)
    pulls = _gauge("pull_requests", "The bot's repairs on the forge.", "repository", "state")
    by = (groups.c.repository, groups.c.state)
    for repository, state, count in reader.db.execute(
        select(*by, func.count()).where(groups.c.pull.is_not(None)).group_by(*by)
    ):
        pulls.add_metric([repository, state], count)
    spent = reader.db.scalar(select(func.sum(jobs.c.gpu_seconds))) or 0
    yield from (asked, pulls, CounterMetricFamily("repair_bot_gpu_seconds", "GPU time.", spent))
