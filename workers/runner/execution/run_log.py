"""Remembers finished runs: across a restart, and to compare warm ones with cold ones."""

import hashlib
import threading
from collections import Counter, defaultdict

from pydantic import ValidationError

from workers.host import Journal
from workers.runner.trial import Run, Trial


class Ledger:
    def __init__(self, journal: Journal | None, context: str) -> None:
        """`context` is all besides the trial that a result depends on."""
        self._journal, self._context = journal, context
        self._asked: Counter[str] = Counter()
        self._verdicts: dict[str, dict[tuple[bool, int], int]] = defaultdict(dict)
        self._lock = threading.Lock()

    def key(self, trial: Trial, seed: int) -> str:
        """Asking twice means running twice, so each asking has a key of its own."""
        key = f"{self._digest(trial, 'seeds', 'timeout')}-{seed}"
        with self._lock:
            self._asked[key] += 1
            return f"{key}-{self._asked[key]}"

    def recall(self, key: str) -> Run | None:
        text = self._journal.get(key) if self._journal is not None else None
        try:
            return Run.model_validate_json(text) if text else None
        except ValidationError:
            return None  # Another release wrote it.

    def keep(self, key: str, trial: Trial, run: Run) -> None:
        # A time limit or an obstacle may be gone after a restart.
        if run.timed_out or run.obstacle:
            return
        if self._journal is not None:
            self._journal.put(key, run.model_dump_json())
        with self._lock:
            self._verdicts[self._experiment(trial)][run.cold, run.seed] = verdict(run)

    def disputed_seed(self, trial: Trial) -> tuple[int, int] | None:
        """A warm run's seed and verdict, where no cold run of the trial ended as a warm one did.

        It is given once: the seed may be the whole difference.
        """
        with self._lock:
            verdicts = self._verdicts[self._experiment(trial)]
            warm = {seed: verdict for (cold, seed), verdict in verdicts.items() if not cold}
            cold = {verdict for (cold, _), verdict in verdicts.items() if cold}
            if not warm or not cold or not cold.isdisjoint(warm.values()):
                return None
            verdicts.clear()
            return next(iter(warm.items()))

    def _experiment(self, trial: Trial) -> str:
        return self._digest(trial, "seeds", "timeout", "cold", "trace", "trace_paths", "probes")

    def _digest(self, trial: Trial, *ignored: str) -> str:
        text = self._context + trial.model_dump_json(exclude=set(ignored))
        return hashlib.sha256(text.encode()).hexdigest()[:40]


def verdict(run: Run) -> int:
    """Equal for runs whose tests all ended alike."""
    return hash(frozenset((result.test, result.status) for result in run.results))
