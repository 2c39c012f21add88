"""Peak memory before and after the culprit."""

import re

from fixers.lab import Culprit
from fixers.problem import Failure
from fixers.proposal import Exhibit
from workers.history.culprit import on_commit, on_last_good
from workers.trials.goal import Goal
from workers.trials.harness import Harness


def is_out_of_memory(failure: Failure) -> bool:
    words = r"MemoryError|out of memory|(can't|cannot|unable to) allocate|memory limit"
    return bool(re.search(words, failure.headline, re.IGNORECASE))


def peak_memory(goal: Goal, culprit: Culprit | None, harness: Harness) -> Exhibit:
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
    return Exhibit(title="Peak memory", text="\n".join(lines))


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"
