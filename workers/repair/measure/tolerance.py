"""The spread of a value that misses a tolerance or a threshold: is it noise, or a shift?"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from statistics import fmean, median, pstdev, variance
from typing import NamedTuple

from fixers.lab import Culprit, Probe
from fixers.proposal import Exhibit
from fixers.source import SourceFile
from fixers.syntax.values import probe_code
from workers.history.culprit import on_commit
from workers.repair.measure.limits import Limit, limit_in
from workers.runner.trial import Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_STANDARD_ERRORS = 3
_DEVIATIONS = 4
# Another machine rounds differently.
_ROOM = 1.2
# A new test that misses its tolerance by more has found a fault, and no rounding.
_MOST_FACTOR = 10


class Sample(NamedTuple):
    """Under one seed, the value that came nearest to its limit, or furthest past it."""

    value: float
    bound: float
    setting: float
    """What the limit's own number, such as `atol`, must be for the value to just meet it."""
    relative: float


@dataclass(frozen=True)
class Spread:
    file: SourceFile
    limit: Limit
    now: dict[int, Sample]
    """By seed."""
    earlier: dict[str, list[Sample]]
    """Before the culprit and at it, where there is a last good commit."""

    @property
    def failing_seeds(self) -> tuple[int, ...]:
        return tuple(seed for seed, sample in self.now.items() if self._is_past(sample))

    @property
    def relative(self) -> float:
        return max(sample.relative for sample in self.now.values())

    @property
    def holding(self) -> float:
        """Past the worst seed, and far enough from the mean for seeds that were not tried."""
        sign = 1 if self.limit.is_ceiling else -1
        needed = [sign * sample.setting for sample in self.now.values()]
        edge = sign * max(*needed, fmean(needed) + _DEVIATIONS * pstdev(needed))
        edge *= _ROOM if self.limit.keyword else 1
        rounding = Context(
            2 if self.limit.keyword else 3, ROUND_CEILING if sign > 0 else ROUND_FLOOR
        )
        return float(rounding.create_decimal(edge + sign * abs(edge) * 1e-6))

    @property
    def is_noise(self) -> bool:
        """Seeds decide, or a tolerance that never held is missed narrowly."""
        if not self.failing_seeds or (self._move and self._move[1]):
            return False
        is_narrow = all(one.value <= _MOST_FACTOR * one.bound for one in self.now.values())
        is_rounding = bool(self.limit.keyword) and is_narrow and not self.earlier
        return is_rounding or len(self.failing_seeds) < len(self.now)

    @property
    def exhibit(self) -> Exhibit:
        bound = median(sample.bound for sample in self.now.values())
        lines = [
            f"Value: {self.limit.label}",
            f"Limit: at {'most' if self.limit.is_ceiling else 'least'} {bound:.4g}",
            f"{'':19}{'least':>11}{'mean':>11}{'most':>11}  past the limit",
        ]
        for when, samples in {**self.earlier, "now": list(self.now.values())}.items():
            row, past = [one.value for one in samples], sum(map(self._is_past, samples))
            figures = "".join(f"{figure:11.4g}" for figure in (min(row), fmean(row), max(row)))
            lines.append(f"{when:19}{figures}  {past} of {len(row)} seeds")
        if self._move:
            reading = "a shift, beyond" if self._move[1] else "noise, within"
            moved = f"The culprit moved the mean by {self._move[0]:+.4g}"
            lines.append(f"{moved}: {reading} what seeds explain.")
        elif len(self.failing_seeds) < len(self.now):
            lines.append("The limit lies within the spread over seeds: this is noise.")
        else:
            lines.append("Every seed misses the limit, so this is not noise from seeds.")
        if self.is_noise:
            name = f"{self.limit.keyword}=" if self.limit.keyword else ""
            lines.append(f"A limit that would hold: {name}{self.holding:g}")
        return Exhibit(title="Spread over seeds", text="\n".join(lines))

    @property
    def _move(self) -> tuple[float, bool] | None:
        """How far the culprit moved the mean, and whether that is more than seeds explain."""
        rows = [[one.value for one in row] for row in self.earlier.values() if len(row) > 1]
        if len(rows) < 2:
            return None
        moved = fmean(rows[1]) - fmean(rows[0])
        error = sum(variance(row) / len(row) for row in rows) ** 0.5
        return moved, abs(moved) > _STANDARD_ERRORS * error

    def _is_past(self, sample: Sample) -> bool:
        return sample.value > sample.bound if self.limit.is_ceiling else sample.value < sample.bound


def spread(
    goal: Goal, seeds: tuple[int, ...], culprit: Culprit | None, harness: Harness
) -> Spread | None:
    frame = next(iter(goal.failure.frames), None)
    if not frame or frame.path not in harness.source or goal.failure.cause.type != "AssertionError":
        return None
    file = harness.source[frame.path]
    statement = file.statement_at(frame.line)
    if not statement or not (limit := limit_in(statement)):
        return None

    def probes_in(commit: str) -> list[Probe]:
        line: int | None = statement.lineno
        if not file.is_test:
            old = SourceFile(file.path, harness.repository.read(commit, file.path) or b"")
            at = old.text.find(file.code(statement))
            line = old.line_of(at) if at >= 0 else None
        code = probe_code("workers.repair.measure", "margin", EXPRESSION=limit.expression)
        return [Probe(path=file.path, line=line, code=code)] if line else []

    trial = harness.attempt(goal, seeds=seeds, probes=probes_in(harness.base))
    if not (now := _samples(trial, limit, goal, harness)):
        return None
    earlier = {}
    if culprit and culprit.commit.parent and culprit.parent_passed:
        commits = {"before the culprit": culprit.commit.parent, "at the culprit": culprit.commit.id}
        for when, id in commits.items():
            trial = on_commit(id, goal, harness, seeds=seeds, probes=probes_in(id))
            if samples := _samples(trial, limit, goal, harness):
                earlier[when] = list(samples.values())
    return Spread(file, limit, now, earlier)


def _samples(trial: Trial, limit: Limit, goal: Goal, harness: Harness) -> dict[int, Sample]:
    worst, found = max if limit.is_ceiling else min, {}
    for run in harness.run_all([trial]):
        seen = (o.value for o in run.observations if o.test == goal.failure.test)
        rows = [[float(str(number)) for number in row] for row in seen if isinstance(row, list)]
        if not all(math.isfinite(number) for row in rows for number in row):
            return {}  # No limit admits a NaN.
        if rows:
            found[run.seed] = worst(map(Sample._make, rows), key=lambda s: s.value - s.bound)
    return found
