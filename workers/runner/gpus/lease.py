"""Locks all the GPUs that a job needs at once, and shares them among its trials."""

import fcntl
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.host import Cancelled
from workers.runner.errors import Declined
from workers.runner.gpus import Gpu

LOCKS = Path("/tmp")
"""The same for every worker and user of a machine, whatever their `TMPDIR`."""
_RETRY_SECONDS = 0.2


class Lease:
    def __init__(
        self,
        gpus: Sequence[Gpu],
        trials_per_gpu: int,
        announce: Callable[[str], None],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._gpus, self._most_sharers = gpus, trials_per_gpu
        self._sharers = 1
        self._announce, self._is_cancelled = announce, is_cancelled
        self._locks: dict[Gpu, int] = {}
        self._trials: Counter[Gpu] = Counter()
        self._changed = threading.Condition()

    @contextmanager
    def using(self, count: int) -> Iterator[list[Gpu]]:
        if count > len(self._gpus):
            raise Declined(
                f"The tests need {count} GPU{'s' * (count > 1)} and this machine offers "
                f"{len(self._gpus) or 'none'}: run them on one that has enough."
            )
        if count > 1 and any(gpu.is_mig for gpu in self._gpus):
            raise Declined(f"The tests need {count} GPUs, and MIG instances cannot work together.")
        with self._changed:
            gpus = self._wait_for(count)
            self._trials.update(gpus)
        try:
            yield gpus
        finally:
            with self._changed:
                self._trials.subtract(gpus)
                self._changed.notify_all()

    @property
    def is_shared(self) -> bool:
        return self._sharers > 1

    def note_use(self, peak_bytes: float) -> None:
        """Trials share a GPU once a run has used little of its memory, until one uses much."""
        with self._changed:
            if 2 * peak_bytes * self._most_sharers > self._gpus[0].memory:
                self._most_sharers = 1
            self._sharers = self._most_sharers

    def release_if_idle(self) -> None:
        with self._changed:
            while self._locks and not self._trials.total():
                os.close(self._locks.popitem()[1])

    def _wait_for(self, count: int) -> list[Gpu]:
        announced = False
        while True:
            if len(self._locks) < count and not self._trials.total():
                self._take(count)
            free = [gpu for gpu in self._locks if self._trials[gpu] < self._sharers]
            if len(free) >= count:
                return free[:count]
            if self._is_cancelled():
                raise Cancelled
            if not self._locks and not announced:
                self._announce(f"Waiting for {count} free GPU{'s' * (count > 1)}")
                announced = True
            self._changed.wait(_RETRY_SECONDS)

    def _take(self, count: int) -> None:
        """All or none, so that two jobs never each hold half of what both need."""
        self.release_if_idle()
        for gpu in self._gpus:
            if len(self._locks) < count and (descriptor := _lock(gpu)) is not None:
                self._locks[gpu] = descriptor
        if len(self._locks) < count:
            self.release_if_idle()


def _lock(gpu: Gpu) -> int | None:
    """The kernel releases the lock when its holder dies."""
    path = LOCKS / f"repair-bot.{gpu.uuid}.lock"
    with suppress(FileExistsError):
        path.touch(0o644, exist_ok=False)
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
