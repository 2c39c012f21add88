"""Peak memory, and the lines that hold it, before and after the culprit."""

import re
from collections.abc import Iterator

from pydantic import TypeAdapter

from fixers.analysis.numbers.steps import at_test_start
from fixers.lab import Culprit
from fixers.problem import Failure
from fixers.proposal import Exhibit
from fixers.syntax.values import probe_code
from fixers.wording import shorten
from workers.failures.faults import is_out_of_gpu_memory
from workers.history.culprit import on_commit, on_last_good
from workers.repair.explain.probing import source_of
from workers.runner.trial import Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_SMALLEST_SHARE = 0.01


def is_out_of_memory(failure: Failure) -> bool:
    words = r"MemoryError|out of memory|(can't|cannot|unable to) allocate|memory limit"
    return bool(re.search(f"{words}|limit on resident memory", failure.headline, re.IGNORECASE))


def peak_memory(goal: Goal, culprit: Culprit | None, harness: Harness) -> Iterator[Exhibit]:
    trials = {"now": harness.attempt(goal)}
    if culprit and culprit.commit.parent and culprit.parent_passed:
        trials = {
            "before the culprit": on_last_good(culprit.commit.parent, goal, harness),
            "at the culprit": on_commit(culprit.commit.id, goal, harness),
            **trials,
        }
    lines = []
    for when, run in zip(trials, harness.run_all(list(trials.values())), strict=True):
        on_gpu = f", {_mebibytes(run.peak_gpu_memory)} on the GPU" if run.peak_gpu_memory else ""
        ending = "fails" if goal.failures(run) else "passes"
        lines.append(f"{when:19}{_mebibytes(run.peak_memory)} resident{on_gpu}; {ending}")
    lines.append("A failing run's peak leaves out the request that was refused.")
    yield Exhibit(title="Peak memory", text="\n".join(lines))

    if goal.is_slow:
        return
    trials.pop("at the culprit", None)
    lines = [line for when, one in trials.items() for line in _holders(when, one, goal, harness)]
    if lines:
        refused = goal.failure.frames[:1]
        lines += [f"The refused request was at {frame.path}:{frame.line}." for frame in refused]
        yield Exhibit(title="Lines that hold the most at the peak", text="\n".join(lines))


def _holders(when: str, trial: Trial, goal: Goal, harness: Harness) -> Iterator[str]:
    failure, source = goal.failure, source_of(trial, harness)
    device = "cuda" if is_out_of_gpu_memory(failure.headline) else "cpu"
    code = probe_code("workers.repair.measure", "holders", DEVICE=device)
    trial = trial.model_copy(update={"probes": tuple(at_test_start(failure, source, code))})
    seen = harness.run(trial).observations
    peaks = [one.value for one in seen if one.test == failure.test and one.value] or [[]]
    holders = TypeAdapter(list[tuple[str, int, int]]).validate_python(peaks[-1])
    if holders:
        yield when
    for path, line, size in holders:
        if size >= _SMALLEST_SHARE * holders[0][2] and path in source:
            text = "".join(source[path].lines[line - 1 : line]).strip()
            yield f"{_mebibytes(size):>12}  {path}:{line}  {shorten(text, 80)}"


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"
