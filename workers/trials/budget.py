"""The time that one repair may spend, and where it went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """The budget, or the share of it that a stage was given, is spent."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self.total = seconds
        self.timings: dict[str, float] = {}
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        end = self._end
        self._end = min(end, time.monotonic() + seconds)
        try:
            yield
        finally:
            self._end = end

    @contextmanager
    def stage(self, name: str, share: float = 1) -> Iterator[None]:
        """Time a stage, and keep it to a share of what is left."""
        start = time.monotonic()
        try:
            with self.at_most(self.left * share):
                yield
        finally:
            self.timings[name] = self.timings.get(name, 0) + time.monotonic() - start
