"""Lets a forge job read as one function, although it parks while runners work.

The handler runs from the top each time that the job wakes. A step that has ended gives its report
at once; the first one that has not parks the job.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

from fixers.errors import BadInput
from workers.queue.handler import Wait, Work
from workers.queue.job import LIVE, Job, NewJob, State
from workers.queue.kinds import repair_job
from workers.repair.report import RepairRequest, Report


class Park(Exception):
    """Leaves a handler from any depth, as if it had returned `wait`."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


def ended(work: Work, wanted: Sequence[NewJob]) -> list[Job]:
    """These children, known by their keys, once all have ended. Until then the job is parked."""
    children = {child.key: child for child in work.children()}
    new = tuple(job for job in wanted if job.key not in children)
    if new or any(children[job.key].state in LIVE for job in wanted):
        raise Park(Wait(new))
    return [children[job.key] for job in wanted]


class Steps:
    def __init__(self, work: Work, on_news: NewJob | None = None) -> None:
        self._work = work
        self._on_news = on_news
        self._prefix = f"step:{work.job.id}:"

    @cached_property
    def _children(self) -> dict[str, Job]:
        return {(job.key or "").removeprefix(self._prefix): job for job in self._work.children()}

    def report(self, name: str, title: str, request: Callable[[], RepairRequest]) -> Report:
        """The result of the repair called `name`, which is ordered if it is new."""
        if name in self._children:
            return self.report_of(self._children[name])
        parent = self._work.job
        child = repair_job(
            request(),
            key=self._prefix + name,
            title=title,
            link=parent.link,
            priority=parent.priority,
            on_news=self._on_news,
        )
        news = self._on_news
        raise Park(Wait((child,), write=lambda tx: news and tx.submit(news)))

    def has(self, name: str) -> bool:
        return name in self._children

    def latest(self, prefix: str = "") -> Job | None:
        named = (job for name, job in reversed(self._children.items()) if name.startswith(prefix))
        return next(named, None)

    def report_of(self, child: Job) -> Report:
        if child.state in LIVE:
            raise Park(Wait())
        if child.state is not State.DONE:
            raise BadInput(child.error)
        return Report.model_validate(child.result)
