"""Folders that outlast a job (mirrors, builds and long runs), kept under a disk limit."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from workers.runner.folders import size_of
from workers.runner.options import MachineOptions
from workers.scratch import remove


class Cache:
    def __init__(self, machine: MachineOptions) -> None:
        self._folder = (machine.cache or user_cache_path("repair-bot")).absolute()
        self._limit = machine.cache_limit

    @contextmanager
    def using(self, kind: str, key: str) -> Iterator[Path]:
        """The path of an entry, which may not exist yet. It is not evicted while in use."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        entry = self._folder / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"
        with entry.with_suffix(".used").open("w") as used:
            fcntl.flock(used, fcntl.LOCK_SH)
            yield entry

    @contextmanager
    def changing(self, entry: Path) -> Iterator[None]:
        """Lock the entry for writing, and evict old entries afterwards."""
        with FileLock(entry.with_suffix(".lock")):
            yield
        self._evict()

    def _evict(self) -> None:
        marks = sorted(self._folder.glob("*.used"), key=lambda mark: mark.stat().st_mtime_ns)
        sizes = {mark: size_of(mark.with_suffix("")) for mark in marks}
        excess = sum(sizes.values()) - self._limit
        for mark in marks:
            if excess <= 0:
                return
            with mark.open() as used:
                try:
                    fcntl.flock(used, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                remove(mark.with_suffix(""))
                excess -= sizes[mark]
