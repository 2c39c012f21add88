"""Remembers finished runs: across a restart, and to compare warm ones with cold ones."""

import hashlib
import threading
from collections import Counter, defaultdict

from pydantic import ValidationError

from workers.host import Journal
from workers.runner.trial import TIME_LIMITS, Run, Trial


class RunLog:
    def __init__(self, journal: Journal | None, context: str) -> None:
        """`context` is everything but the trial that a result depends on."""
        self._journal, self._context = journal, context
        self._asked: Counter[str] = Counter()
        self._statuses: dict[str, dict[tuple[bool, int], int]] = defaultdict(dict)
        self._lock = threading.Lock()

    def identity(self, trial: Trial, seed: int) -> str:
        return f"{self._digest(trial, 'seeds')}-{seed}"

    def key(self, trial: Trial, seed: int) -> str:
        """A trial that is requested twice runs twice, so each request gets its own key."""
        key = self.identity(trial, seed)
        with self._lock:
            self._asked[key] += 1
            return f"{key}-{self._asked[key]}"

    def load(self, key: str) -> Run | None:
        text = self._journal.get(key) if self._journal is not None else None
        try:
            return Run.model_validate_json(text) if text else None
        except ValidationError:
            return None  # Another release wrote it.

    def store(self, key: str, trial: Trial, run: Run) -> None:
        # A time limit or an obstacle may be gone after a restart.
        if run.timed_out or run.hung or run.obstacle:
            return
        if self._journal is not None:
            self._journal.put(key, run.model_dump_json())
        with self._lock:
            self._statuses[self._comparison_key(trial)][run.cold, run.seed] = status_hash(run)

    def disputed_seed(self, trial: Trial) -> tuple[int, int] | None:
        """A warm run's seed and `status_hash`, if no cold run of the trial ended like a warm one.

        It is given only once, as the seed alone may explain the difference.
        """
        with self._lock:
            statuses = self._statuses[self._comparison_key(trial)]
            warm = {seed: hashed for (cold, seed), hashed in statuses.items() if not cold}
            cold = {hashed for (cold, _), hashed in statuses.items() if cold}
            if not warm or not cold or not cold.isdisjoint(warm.values()):
                return None
            statuses.clear()
            return next(iter(warm.items()))

    def _comparison_key(self, trial: Trial) -> str:
        return self._digest(trial, "seeds", "cold", "trace", "trace_paths", "probes")

    def _digest(self, trial: Trial, *ignored: str) -> str:
        text = self._context + trial.model_dump_json(exclude={*ignored, *TIME_LIMITS})
        return hashlib.sha256(text.encode()).hexdigest()[:40]


def status_hash(run: Run) -> int:
    """Equal for runs whose tests all ended alike."""
    return hash(frozenset((result.test, result.status) for result in run.results))
