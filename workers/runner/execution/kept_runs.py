"""Keeps long runs for later jobs on the same files, interpreter and settings."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from workers.runner.checkout.cache import Cache
from workers.runner.trial import Run, Trial

_LEAST_SECONDS = 5
_MOST_AGE = 6 * 3600


class KeptRuns:
    def __init__(self, cache: Cache | None, describe: Callable[[Trial], str]) -> None:
        """`describe` gives all that is known to decide a run. With no cache, nothing is kept."""
        self._cache, self._describe = cache, describe

    def load(self, trial: Trial) -> Run | None:
        if self._cache is None:
            return None
        # Another release may have written it, or another job be writing it.
        with suppress(OSError, ValidationError), self._cache.using("runs", "") as folder:
            file = folder / self._name(trial)
            return None if _is_old(file) else Run.model_validate_json(file.read_bytes())
        return None

    def keep(self, trial: Trial, run: Run) -> None:
        is_whole = not (run.timed_out or run.hung or run.obstacle)
        if self._cache is None or not is_whole or run.seconds < _LEAST_SECONDS:
            return
        with suppress(OSError), self._cache.using("runs", "") as folder:
            folder.mkdir(exist_ok=True)
            (folder / self._name(trial)).write_text(run.model_dump_json(), encoding="utf-8")
            for file in filter(_is_old, folder.iterdir()):
                file.unlink()

    def _name(self, trial: Trial) -> str:
        return hashlib.sha256(self._describe(trial).encode()).hexdigest()


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > _MOST_AGE
