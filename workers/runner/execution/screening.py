"""Finds the candidates that fail, by swapping each into a live pytest process.

It only discards. A candidate of which it says nothing is run in a fresh process.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, wait

from fixers.lab import Findings
from workers.failures.comparison import recurrence
from workers.failures.faults import is_out_of_gpu_memory
from workers.git import Change
from workers.runner.checkout.built import matching
from workers.runner.execution.sessions import Session
from workers.runner.options import RunnerOptions
from workers.runner.results.outcome import SessionOutcome
from workers.runner.trial import Run, Trial

FEWEST_RIVALS = 6
"""Fewer would not pay for a live process's start."""
_FEWEST_LEFT = 3
_LARGE_BYTES = 100 * 2**20
"""A fork of a process this large, as with torch, costs many times a short test."""
_REGULAR = ("100644", "100755")

_Rival = tuple[Change, ...]
"""The files in which a candidate differs from the control."""


class Screening:
    """For the rivals of one session's trial, whose run in a fresh process is the `control`."""

    def __init__(
        self,
        execute: Callable[[Session], SessionOutcome],
        session: Session,
        control: Run,
        options: RunnerOptions,
    ) -> None:
        self._execute, self._session, self._control = execute, session, control
        self._setup_inputs = options.setup_inputs
        self._failed: dict[_Rival, Findings] = {}
        self._seen: set[_Rival] = {()}
        phases = {failure.phase for failure in control.failures}
        self._modes: list[str] = []
        """The ways to run a round that are not known to fail here, the fastest first."""
        if phases and phases <= {"setup", "call", "teardown"}:
            is_large = control.peak_memory > _LARGE_BYTES
            self._modes = ["in place"] if control.peak_gpu_memory or is_large else []
            self._modes += [] if control.peak_gpu_memory else ["forks"]

    def failures(
        self, trials: Sequence[Trial], seconds: float, pool: Executor, slots: int
    ) -> list[Findings | None]:
        """For each trial its results, if some test failed."""
        rivals = list(map(self._rival, trials))
        new = [one for one in dict.fromkeys(rivals) if one not in self._seen]
        if self._modes and len(new) >= FEWEST_RIVALS:
            processes = min(slots, len(new) // FEWEST_RIVALS)
            # If a round of the tests takes longer, fresh processes side by side are faster.
            fresh = max(math.ceil(len(new) / slots) - 1, 1) * self._control.seconds
            most = fresh / (len(new) / processes + 2)
            # In place, later rounds save what the first spends on a CUDA context and the like.
            if "in place" in self._modes or sum(r.seconds for r in self._control.results) <= most:
                shares = [new[at::processes] for at in range(processes)]
                for done in wait([pool.submit(self._screen, s, seconds, most) for s in shares])[0]:
                    done.result()
                self._seen.update(new)
        return [self._failed.get(rival) for rival in rivals]

    def _rival(self, trial: Trial) -> _Rival:
        """Empty unless it only changes Python files that no build reads."""
        control, listing = self._session.trial, self._session.version.listing
        ours, theirs = ({one.path: one for one in t.changes} for t in (control, trial))
        changes = tuple(one for path, one in theirs.items() if ours.get(path) != one)
        items = {one.path: listing[one.path] for one in changes if one.path in listing}
        is_plain = all(
            one.path in items
            and one.path.endswith(".py")
            and items[one.path].mode in _REGULAR
            and one.content is not None
            and b"load_inline" not in one.content
            for one in changes
        )
        is_alike = ours.keys() <= theirs.keys() and trial.releases == control.releases
        return changes if is_plain and is_alike and not matching(items, self._setup_inputs) else ()

    def _screen(self, rivals: Sequence[_Rival], seconds: float, most_seconds: float) -> None:
        """In a new process after each rival that ends one."""
        while (modes := self._modes) and len(rivals) >= _FEWEST_LEFT and seconds > 0:
            files = [{c.path: (c.content or b"").decode("latin-1") for c in one} for one in rivals]
            spec = {"rivals": files, "mode": modes[0], "most_seconds": most_seconds}
            spec["fresh_seconds"] = self._control.seconds
            plan = self._session.plan._replace(timeout=seconds)
            outcome = self._execute(self._session._replace(plan=plan, screen=spec))
            seconds -= outcome.exit.seconds
            if (untried := self._read(outcome, rivals)) is None:
                self._modes = [mode for mode in self._modes if mode != modes[0]]
            else:
                rivals = untried

    def _read(self, outcome: SessionOutcome, rivals: Sequence[_Rival]) -> list[_Rival] | None:
        """Keep the failures, and return the untried rivals. None if a control went otherwise."""
        swappable = [event["rivals"] for event in outcome.records.of("swappable")]
        if swappable == [[]]:
            return []
        rounds = [
            (event["rival"], outcome.results_from(event["first"]) if event["has_ended"] else ())
            for event in outcome.records.of("screened")
        ]
        # The process may have died in its last round.
        rounds += [(event["rival"], ()) for event in outcome.records.of("screening")[len(rounds) :]]
        tried = [at for at, _ in rounds if at is not None]
        controls = (Findings(results=results) for at, results in rounds if at is None)
        # A Python child that was started at import has run the old code.
        is_sound = not outcome.obstacle and len(outcome.records.of("process", 0)) == 1
        if not is_sound or not tried or not all(map(self._is_as_before, controls)):
            return None
        for at, results in rounds:
            findings = Findings(results=results)
            said = (raised.message for failure in findings.failures for raised in failure.chain)
            # Memory may be short only because earlier rounds hold some.
            if at is not None and findings.failures and not any(map(is_out_of_gpu_memory, said)):
                self._failed[rivals[at]] = findings
        return [rivals[at] for at in swappable[0] if at > tried[-1]]

    def _is_as_before(self, control: Findings) -> bool:
        fresh = self._control
        now, before = ([(r.test, r.status) for r in run.results] for run in (control, fresh))
        return now == before and all(recurrence(failure, control) for failure in fresh.failures)
