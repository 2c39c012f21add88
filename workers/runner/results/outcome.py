"""Turns what one pytest process left behind into results."""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from fixers.lab import Evaluation, Observation, Probe, Result
from fixers.problem import Phase, Raised
from workers.runner.guest.selection import enclosing, scope_of
from workers.runner.results.causes import Causes
from workers.runner.results.records import Event, Exit
from workers.runner.trial import Leak

_MISSES_GIT = re.compile(r"(?i)\.git\b|git ?(repo|checkout|work)")
_TIME_LIMITS = {"time": "the run passed its time limit", "hang": "the test does not end"}
_LIMITS = {
    "memory": "resident memory",
    "processes": "processes",
    "written": "written bytes",
    "output": "output",
}


class SessionOutcome:
    def __init__(
        self, exit: Exit, asked: Sequence[str], root: Path, installed: Sequence[Path]
    ) -> None:
        self.exit, self.records = exit, exit.records
        self._root, self._installed = root, installed
        self._causes = Causes(self.records, self._relative)
        self._asked = set(asked)
        self._above_asked = {id for test in asked for id in enclosing(test)}
        self.collected = [test for e in self.records.of("collected")[:1] for test in e["tests"]]
        self.broke_cuda = {event["test"] for event in self.records.of("broke_cuda")}
        """Tests after which CUDA was unusable."""
        self.warm = bool(self.records.of("forked"))
        self.obstacle: str | None = None
        ends = self.records.of("finished")
        self.peak_memory: int = max([exit.ending.peak_memory, *(end["memory"] for end in ends)])
        self.peak_gpu_memory: int = max((end["gpu_memory"] for end in ends), default=0)
        self.interrupted = self._interrupted()
        """The result of the test or file during which the process ended."""

    @cached_property
    def results(self) -> list[Result]:
        """Under a launcher each rank reports every test, and a failure on any rank wins."""
        uncollected = (e for e in self.records.of("uncollected") if self._concerns(e["test"]))
        found = [self._result(event) for event in (*uncollected, *self.records.of("result"))]
        merged: dict[str, Result] = {}
        for result in (*found, *filter(None, [self.interrupted])):
            if result.test not in merged or (result.failure and not merged[result.test].failure):
                merged[result.test] = result
        return list(merged.values())

    def results_from(self, first: int) -> tuple[Result, ...]:
        """Of one round of the collected tests, by the number of its first."""
        numbers = range(first, first + len(self.collected))
        return tuple(
            self._result(e) for number in numbers for e in self.records.of("result", number)
        )

    @property
    def messages(self) -> set[str]:
        chains = (result.failure.chain for result in self.results if result.failure)
        return {raised.message for chain in chains for raised in chain}

    @property
    def wants_git(self) -> bool:
        """Whether the run started git, or missed a checkout in a script or a library."""
        failures = (result.failure for result in self.results if result.failure)
        said = [*self.messages, *(r.reason for r in self.results), *(f.output for f in failures)]
        return bool(self.records.of("git")) or any(map(_MISSES_GIT.search, said))

    @property
    def leaks(self) -> list[Leak]:
        events = self.records.of("leak")
        return [Leak(**{name: event[name] for name in Leak.model_fields}) for event in events]

    def observations(self, probes: Sequence[Probe]) -> list[Observation]:
        tests = {event["test_number"]: event["test"] for event in self.records.of("started")}
        groups = defaultdict(list)
        for event in self.records.of("observation"):
            groups[event["test_number"], event["probe"]].append(event)
        kept = (e for (_, probe), group in groups.items() for e in group[-probes[probe].limit :])
        return [
            Observation(
                probe=event["probe"],
                test=tests.get(event["test_number"], ""),
                value=event.get("value"),
                error=event.get("error"),
                stack=event["stack"],
            )
            for event in sorted(kept, key=lambda event: event["time"])
        ]

    def evaluation(self) -> Evaluation:
        for event in self.records.of("evaluation"):
            error = event.get("error") or self.obstacle
            return Evaluation(value=event.get("value"), error=error, output=self.exit.output)
        cause = self._why_it_ended()[1][-1]
        return Evaluation(error=f"{cause.type}: {cause.message}", output=self.exit.output)

    def _concerns(self, collector: str) -> bool:
        scope = scope_of(collector)
        inside = not self._asked.isdisjoint(enclosing(scope))
        # pytest loads some `conftest.py` files before it looks at what was asked for.
        return not self._asked or inside or scope in self._above_asked or not self.collected

    def _result(self, event: Event) -> Result:
        failure = None
        if fields := event.get("failure"):
            seen = [Raised.model_validate(link) for link in fields["chain"]]
            failure = self._causes.failure(
                event["test"], event["test_number"], fields["phase"], seen, fields["output"]
            )
        return Result(
            test=event["test"],
            status=event["status"],
            seconds=event.get("seconds", 0),
            failure=failure,
            reason=event.get("reason", ""),
            executed=self.records.executed(event["test_number"]),
        )

    def _interrupted(self) -> Result | None:
        records = self.records
        ended = {(event["process"], event["test"]) for event in records.of("result")}
        open_tests = [e for e in records.of("started") if (e["process"], e["test"]) not in ended]
        if open_tests:
            test, test_number = open_tests[0]["test"], open_tests[0]["test_number"]
        elif records.sessions and not (records.of("collected") or records.of("finished")):
            test = next((e["test"] for e in reversed(records.of("collecting"))), ".")
            test_number = 0
        else:
            return None
        phase, chain = self._why_it_ended()
        failure = self._causes.failure(test, test_number, phase, chain, self.exit.output)
        began = open_tests[0]["time"] - records.of("process")[0]["time"] if open_tests else 0
        return Result(
            test=test,
            status="failed",
            seconds=max(0, self.exit.seconds - began),
            failure=failure,
            executed=records.executed(test_number),
        )

    def _why_it_ended(self) -> tuple[Phase, list[Raised]]:
        status, exceeded, _ = self.exit.ending
        if exceeded in _TIME_LIMITS:
            return "timeout", self._causes.stacks("Timeout", _TIME_LIMITS[exceeded])
        if exceeded:
            message = f"the run passed its limit on {_LIMITS[exceeded]}"
            return "crash", [Raised(type="LimitExceeded", message=message)]
        if crash := next(filter(None, map(self._causes.crash, self.records.sessions)), None):
            return "crash", [crash]
        if status and -status in set(signal.Signals):
            message = signal.strsignal(-status) or ""
            return "crash", [Raised(type=signal.Signals(-status).name, message=message)]
        return "crash", [
            Raised(type="Exit", message=f"pytest's process ended with status {status}")
        ]

    def _relative(self, filename: str) -> str | None:
        path = Path(os.path.normpath(filename))
        if not path.is_relative_to(self._root) or any(map(path.is_relative_to, self._installed)):
            return None
        return path.relative_to(self._root).as_posix()
