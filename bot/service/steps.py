"""Waits for child jobs without holding a worker: the job is parked until they have ended.

The handler runs from the top each time that the job wakes. A step that has ended gives its report
at once; the first one that has not parks the job.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from fixers.errors import BadInput
from workers.queue.handler import Wait, Work
from workers.queue.job import LIVE, Job, NewJob, State
from workers.queue.kinds import repair_job
from workers.repair.report import RepairRequest, Report

Model = TypeVar("Model", bound=BaseModel)


class Park(Exception):
    """Leaves a handler from any depth, as if it had returned `wait`."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


def wait_for(
    children: Iterable[Job] = (), new: Sequence[NewJob] = (), then: NewJob | None = None
) -> None:
    """Park the job until `children` and the `new` ones have ended. `then` is submitted with it."""
    if new or any(child.state in LIVE for child in children):
        raise Park(Wait(tuple(new), write=lambda tx: then and tx.submit(then)))


def ended(work: Work, wanted: Sequence[NewJob]) -> list[Job]:
    """The `wanted` child jobs, once all have ended. Those whose keys are new are submitted."""
    children = {child.key: child for child in work.children()}
    known = [children[job.key] for job in wanted if job.key in children]
    wait_for(known, [job for job in wanted if job.key not in children])
    return known


def finished(child: Job) -> Job:
    """Waits for a child job. If that has failed or was cancelled, its parent fails too."""
    wait_for([child])
    if child.state is not State.DONE:
        raise BadInput(child.error)
    return child


def result_of(child: Job, model: type[Model]) -> Model:
    return model.model_validate(finished(child).result)


class Steps:
    """A job's child repairs, by name. `on_progress` is submitted as each starts or moves on."""

    def __init__(self, work: Work, on_progress: NewJob | None = None) -> None:
        self._work = work
        self._on_progress = on_progress
        self._prefix = f"step:{work.job.id}:"

    @cached_property
    def _children(self) -> dict[str, Job]:
        return {(job.key or "").removeprefix(self._prefix): job for job in self._work.children()}

    def report(self, name: str, title: str, request: Callable[[], RepairRequest]) -> Report:
        """The result of the repair called `name`, which is submitted if it is new."""
        if name not in self._children:
            parent = self._work.job
            child = repair_job(
                request(),
                key=self._prefix + name,
                title=title,
                link=parent.link,
                priority=parent.priority,
                on_news=self._on_progress,
            )
            wait_for(new=[child], then=self._on_progress)
        return result_of(self._children[name], Report)

    def has(self, name: str) -> bool:
        return name in self._children

    def latest(self, prefix: str = "") -> Job | None:
        named = (job for name, job in reversed(self._children.items()) if name.startswith(prefix))
        return next(named, None)
