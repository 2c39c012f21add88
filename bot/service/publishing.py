"""Publishes for a job, only while the job is this worker's."""

from bot.publish.offer import Offer, Published
from bot.publish.publisher import publish
from bot.service.served import ServedRepository
from workers.queue import leases
from workers.queue.handler import Work


def publish_for(work: Work, served: ServedRepository, offer: Offer) -> Published:
    """Raises `Cancelled` before any write if the worker was frozen past its lease."""

    def renew_lease() -> None:
        with work.transaction() as tx:
            leases.renew(tx, work.job)

    return publish(served.mirror, offer, before_write=renew_lease)
