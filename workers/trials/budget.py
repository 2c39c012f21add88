"""The time that one repair may spend, and where it went."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

_SHARE_KEPT_FOR_A_PROOF = 0.05
_SECONDS_FOR_START_AND_REPORT = 1


class OutOfTime(Exception):
    """The budget, or the share of it that a stage was given, is spent."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self.total = seconds
        self.timings: dict[str, float] = {}
        self._kept = _SHARE_KEPT_FOR_A_PROOF * seconds
        self.last_moment = (
            time.monotonic() + seconds - min(_SECONDS_FOR_START_AND_REPORT, self._kept)
        )
        """Nothing runs later, by the monotonic clock."""
        self._end = self._end_of_task = self.last_moment - self._kept

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """For a whole task, such as one cause, whose stages share these seconds."""
        outer, self._end_of_task = self._end_of_task, self._after(seconds)
        try:
            with self._until(self._end_of_task):
                yield
        finally:
            self._end_of_task = outer

    @contextmanager
    def stage(self, name: str, share: float = 1) -> Iterator[None]:
        """Time a stage, and keep it to a share of what is left."""
        start = time.monotonic()
        try:
            with self._until(self._after(self.left * share)):
                yield
        finally:
            self.timings[name] = self.timings.get(name, 0) + time.monotonic() - start

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work outside any stage that has a limit of its own."""
        start = time.monotonic()
        yield
        self.last_moment += time.monotonic() - start
        self._end = self._end_of_task = self.last_moment - self._kept

    def proving(self) -> AbstractContextManager[None]:
        """A proof that is cut short wastes the search, so no stage's share limits it."""
        return self._until(min(self._end_of_task + self._kept, self.last_moment))

    def _after(self, seconds: float) -> float:
        return min(self._end, time.monotonic() + seconds)

    @contextmanager
    def _until(self, end: float) -> Iterator[None]:
        outer, self._end = self._end, end
        try:
            yield
        finally:
            self._end = outer
