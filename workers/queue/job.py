"""What is asked of the queue, and what it remembers. Times are seconds since the epoch."""

from enum import IntEnum, StrEnum
from typing import Any, Literal

from fixers.frozen import Frozen
from workers.known import KnownFailure

FORGE_QUEUE = "forge"
CPU_QUEUE = "cpu"
"""Every runner serves this queue. The others are named after GPU types."""

Json = dict[str, Any]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (State.QUEUED, State.RUNNING)


class Priority(IntEnum):
    SWEEP = -10
    NORMAL = 0
    HIGH = 10


class Order(Frozen):
    """The part of a job that its submitter decides."""

    kind: str
    """Picks the handler."""
    request: Json = {}
    context: Json = {}
    """The submitter's own notes, such as the ticket. The queue reads them only for search."""
    title: str = ""
    link: str | None = None
    """The web page of the ticket or pull request."""
    subject: str | None = None
    """What the job is about, such as `owner/repo#12`, to find it by."""
    asked: bool = False
    """A person asked for it, so it is listed, and kept for good."""
    queue: str = FORGE_QUEUE
    gpus: int = 0
    """The GPUs that its runner must have."""
    without_runner: Literal["wait", "elsewhere", "fail"] | None = None
    """What to do when no runner of its GPU type is alive; by default, what settings say."""
    priority: int = Priority.NORMAL
    key: str | None = None
    """A second submission with the same key gives the first job, and changes nothing."""
    wait_seconds: float | None = None
    run_seconds: float | None = None
    """With `wait_seconds`, the job's own deadlines in place of those in settings."""
    then: "NewJob | None" = None
    """Submitted in the transaction that ends this job, however it ends."""
    on_news: "NewJob | None" = None
    """Submitted when `Job.news` or `Job.known` changes."""


class NewJob(Order):
    delay: float = 0
    children: "tuple[NewJob, ...]" = ()
    """They run first. The job counts as running meanwhile, and is handled when all have ended."""


class Job(Order):
    id: int
    state: State
    parent_id: int | None
    after_id: int | None
    """The job that this one follows up: by `then`, `on_news` or `Done.then`."""
    result: Json | None
    outcome: str | None
    """The result in a word. None until the job is done."""
    fixer: str | None
    """The fixers of the job's patch, for statistics."""
    product: str | None
    """What the job made: the `pull_request` of its result, or else its `branch`."""
    error: str | None
    """Why the job failed or was cancelled, in a sentence fit for the ticket."""
    news: str | None
    """The job's latest status, in a sentence for a person who waits for it."""
    worker: str | None
    fence: int
    """A fencing token: it grows when the job changes worker, and older writes are refused."""
    retries: int
    kills: int
    gpu_seconds: float
    created_at: float
    started_at: float | None
    ended_at: float | None
    known: tuple[KnownFailure, ...] = ()
    """What its repair, or that of a child, has found out. It stays however the job ends."""
    attempt: int = 1
    """It grows when the job is retried after it has ended. The times are this attempt's."""
    is_draft: bool = False
    """Its patch has doubts that a person must weigh."""


class Event(Frozen):
    id: int
    at: float
    stage: str
    text: str


class Worker(Frozen):
    name: str
    queues: dict[str, int]
    """The queues that it serves, each with the number of GPUs that it has of that type."""
    slots: int

    def can_run(self, queue: str, gpus: int) -> bool:
        return self.queues.get(queue, -1) >= gpus
