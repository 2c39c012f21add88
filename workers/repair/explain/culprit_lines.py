"""Adds to a culprit where its change lies today, and the first result that it changed."""

from collections import Counter
from contextlib import suppress

from fixers.analysis.returns import return_probe
from fixers.analysis.suspects import product_files
from fixers.lab import CallDifference, Culprit
from fixers.problem import Failure, Lines
from fixers.source import Source
from fixers.syntax.names import body_lines
from workers.git import Change
from workers.history.culprit import on_last_good
from workers.runner.trial import Run
from workers.snapshot import source_at
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.verify.diff import Diff, FileDiff, functions_in

_MOST_FUNCTIONS = 40
_MOST_CALLS = 200


def explained(culprit: Culprit, goal: Goal, harness: Harness) -> Culprit:
    """The culprit with its `lines`, and with its `first_difference` if runs can show one."""
    culprit, difference = located(culprit, goal.failure, harness), None
    parent = culprit.commit.parent
    if parent and culprit.parent_passed and not (goal.is_slow or culprit.first_wrong_line):
        before = source_at(harness.repository, parent)
        with suppress(OutOfTime), harness.budget.stage("explain", share=0.15):
            difference = _first_difference(parent, before, culprit.lines, goal, harness)
    return culprit.model_copy(update={"first_difference": difference})


def located(culprit: Culprit, failure: Failure, harness: Harness) -> Culprit:
    """The culprit with its `lines`. It runs nothing."""
    if culprit.commit.parent is None:
        return culprit
    before = source_at(harness.repository, culprit.commit.parent)
    paths = [path for path in product_files(failure, harness.source) if path in culprit.paths]
    lines = {path: _lines_today(path, before, culprit, harness) for path in paths}
    return culprit.model_copy(update={"lines": lines})


def _lines_today(path: str, before: Source, culprit: Culprit, harness: Harness) -> tuple[int, ...]:
    """The lines that it wrote; for a deletion, those on either side."""

    def diff(old: Source, content: bytes | None) -> list[FileDiff]:
        return Diff(old, [Change(path=path, content=content)]).files

    content = harness.repository.read(culprit.commit.id, path)
    later = diff(before.with_files({path: content}), harness.source.read(path))
    hunks = [hunk.new for file in diff(before, content) for hunk in file.hunks]
    written = (n for new in hunks for n in new or (new.start - 1, new.start))
    return tuple(sorted({later[0].new_line(line) for line in written}))


def _first_difference(
    parent: str, before: Source, written: Lines, goal: Goal, harness: Harness
) -> CallDifference | None:
    """The first call that returns something else than on the parent.

    Inner calls return first, so this is where a wrong value starts.
    """
    failure, source = goal.failure, harness.source
    functions = [
        (path, name, function, older[name])
        for path in product_files(failure, source)
        if path in before and (older := functions_in(before[path]))
        for name, function in functions_in(source[path]).items()
        if name in older and set(body_lines(function)).intersection(failure.executed.get(path, ()))
    ]
    functions.sort(key=lambda f: set(body_lines(f[2])).isdisjoint(written.get(f[0], ())))
    functions = functions[:_MOST_FUNCTIONS]
    if not functions:
        return None
    goal = goal.focused_on(failure)
    now = [return_probe(path, function, _MOST_CALLS) for path, _, function, _ in functions]
    then = [return_probe(path, function, _MOST_CALLS) for path, _, _, function in functions]
    trials = [harness.attempt(goal, probes=now), on_last_good(parent, goal, harness, probes=then)]
    # A second run shows which results differ by themselves.
    trials.append(harness.attempt(goal, probes=now, take=1))
    new, old, again = (
        _results(run, failure.test) for run in harness.run_all(trials, despite_obstacles=True)
    )
    for call, result in new.items():
        if result == again.get(call) and result != old.get(call, result):
            path, name, function, _ = functions[call[0]]
            return CallDifference(
                path=path, line=function.lineno, function=name, before=old[call], after=result
            )
    return None


def _results(run: Run, test: str) -> dict[tuple[int, int], str]:
    """By function and number of the call. Past the limit, the numbers are not known."""
    calls, results = Counter[int](), {}
    for seen in run.observations:
        if seen.test == test and isinstance(seen.value, str):
            calls[seen.probe] += 1
            results[seen.probe, calls[seen.probe]] = seen.value
    return {call: result for call, result in results.items() if calls[call[0]] < _MOST_CALLS}
