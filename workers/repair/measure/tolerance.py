"""The spread of a value that misses a tolerance or a threshold: is it noise, or a shift?"""

from statistics import fmean, median, variance

from fixers.lab import Culprit, Probe
from fixers.proposal import Exhibit
from fixers.source import SourceFile
from workers.history.culprit import on_commit
from workers.repair.measure.limits import Limit, limit_in
from workers.runner.trial import Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness

# Runs before the assertion, so it draws the very random numbers that the assertion would.
_PROBE = """
def _numbers(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in _numbers(item)]
    return [float(value)]

def _distance(actual, expected, atol, rtol):
    ours, theirs = _numbers(actual), _numbers(expected)
    theirs = theirs * len(ours) if len(theirs) == 1 else theirs
    pairs = [(abs(a - b), atol + rtol * abs(b)) for a, b in zip(ours, theirs)]
    return max(pairs, key=lambda pair: pair[0] - pair[1])

def probe(frame, arg):
    names = dict(frame.f_globals, _distance=_distance, **frame.f_locals)
    value, limit = eval({expression!r}, names)
    if not (isinstance(value, int) and isinstance(limit, int)):
        return [float(value), float(limit)]
"""
_STANDARD_ERRORS = 3


def spread(goal: Goal, culprit: Culprit | None, harness: Harness) -> Exhibit | None:
    frame = next(iter(goal.failure.frames), None)
    if not frame or frame.path not in harness.source or goal.failure.cause.type != "AssertionError":
        return None
    file = harness.source[frame.path]
    statement = file.statement_at(frame.line)
    if not statement or not (limit := limit_in(statement)):
        return None
    seeds = tuple(range(harness.repeats(goal, 1 / 40, 3, 20)))

    def probes_in(commit: str) -> list[Probe]:
        line: int | None = statement.lineno
        if not file.is_test:
            old = SourceFile(file.path, harness.repository.read(commit, file.path) or b"")
            at = old.text.find(file.code(statement))
            line = old.line_of(at) if at >= 0 else None
        code = _PROBE.format(expression=limit.expression)
        return [Probe(path=file.path, line=line, code=code)] if line else []

    now = _sample(
        harness.attempt(goal, seeds=seeds, probes=probes_in(harness.base)), limit, goal, harness
    )
    samples = {"now": now}
    if now and culprit and culprit.commit.parent and culprit.parent_passed:
        commits = {"before the culprit": culprit.commit.parent, "at the culprit": culprit.commit.id}
        samples = {
            when: _sample(
                on_commit(id, goal, harness, seeds=seeds, probes=probes_in(id)),
                limit,
                goal,
                harness,
            )
            for when, id in commits.items()
        } | samples
    return (
        _exhibit(limit, {when: pairs for when, pairs in samples.items() if pairs}) if now else None
    )


def _sample(trial: Trial, limit: Limit, goal: Goal, harness: Harness) -> list[tuple[float, float]]:
    """For each seed, the value that came nearest to its limit, or furthest past it."""
    worst, sample = max if limit.is_ceiling else min, []
    for run in harness.run_all([trial]):
        seen = (o.value for o in run.observations if o.test == goal.failure.test)
        pairs = [(float(str(v[0])), float(str(v[1]))) for v in seen if isinstance(v, list)]
        if pairs:
            sample.append(worst(pairs, key=lambda pair: pair[0] - pair[1]))
    return sample


def _exhibit(limit: Limit, samples: dict[str, list[tuple[float, float]]]) -> Exhibit:
    bound = median(bound for _, bound in samples["now"])
    lines = [
        f"Value: {limit.label}",
        f"Limit: at {'most' if limit.is_ceiling else 'least'} {bound:.4g}",
        f"{'':19}{'least':>11}{'mean':>11}{'most':>11}  past the limit",
    ]
    values = {when: [value for value, _ in pairs] for when, pairs in samples.items()}
    past = {
        when: sum(value > bound if limit.is_ceiling else value < bound for value, bound in pairs)
        for when, pairs in samples.items()
    }
    for when, row in values.items():
        figures = "".join(f"{figure:11.4g}" for figure in (min(row), fmean(row), max(row)))
        lines.append(f"{when:19}{figures}  {past[when]} of {len(row)} seeds")
    before, after = values.get("before the culprit"), values.get("at the culprit")
    if before and after and min(len(before), len(after)) > 1:
        error = (variance(before) / len(before) + variance(after) / len(after)) ** 0.5
        moved = fmean(after) - fmean(before)
        is_shift = abs(moved) > _STANDARD_ERRORS * error
        reading = "a shift, beyond" if is_shift else "noise, within"
        lines.append(f"The culprit moved the mean by {moved:+.4g}: {reading} what seeds explain.")
    elif past["now"] < len(values["now"]):
        lines.append("The limit lies within the spread over seeds: this is noise.")
    else:
        lines.append("Every seed misses the limit, so this is not noise from seeds.")
    return Exhibit(title="Spread over seeds", text="\n".join(lines))
