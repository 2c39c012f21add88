"""The live workers, and the queues that they serve or should."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from bot.web.dashboard.pages import Reading, render
from workers.queue.job import State
from workers.queue.listing import Load, loads, newest
from workers.queue.reader import PARKED
from workers.queue.stalls import no_worker_text
from workers.queue.tables import jobs

router = APIRouter()


class QueueRow(NamedTuple):
    name: str
    load: Load
    workers: int


@router.get("/runners")
def runners(request: Request, reader: Reading) -> Response:
    workers, load = reader.workers(), loads(reader)
    names = sorted({*load, *(name for worker in workers for name in worker.queues)})
    queues = [
        QueueRow(name, load.get(name, Load()), sum(name in worker.queues for worker in workers))
        for name in names
    ]
    running = newest(reader, jobs.c.state == State.RUNNING, ~PARKED)
    unserved = [no_worker_text(queue.name) for queue in queues if not queue.workers]
    return render(
        request, "runners.html", workers=workers, queues=queues, running=running, unserved=unserved
    )
