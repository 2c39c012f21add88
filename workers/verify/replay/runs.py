"""Runs the chosen tests once on each tree, with a probe at the entry of each function."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from fixers.lab import Probe
from fixers.source import Source
from fixers.syntax.values import probe_code
from fixers.wording import listing
from workers.history.culprit import on_last_good
from workers.runner.trial import Run, Trial
from workers.verify.context import RunContext
from workers.verify.replay.changes import receiver_of
from workers.verify.replay.comparison import Recording, Replay
from workers.verify.replay.doubts import doubtful
from workers.verify.replay.outcomes import Recorded
from workers.verify.replay.targets import Callee, choose_tests, find_targets, literals, traced_paths

_MOST_TARGETS = 12
_SECONDS_A_FUNCTION, _SHARE_OF_BUDGET = 5.0, 0.1
_MODULES = ("fingerprint", "spelling", "variations", "isolation", "outcome")
_VARIABLE = "REPAIR_BOT_REPLAY"
"""It keeps the runner from taking these runs for repeats of the plain ones."""
_FUTURE = "from __future__ import annotations\n"


def replay_of(context: RunContext) -> Replay:
    """The replay of a patch. It is made once, and shared by the check and the supports."""
    cache = vars(context)
    if "replay" not in cache:
        cache["replay"] = _replay(context)
    replay: Replay = cache["replay"]
    return replay


def _replay(context: RunContext) -> Replay:
    replay = Replay(find_targets(context))
    if not replay.targets:
        return replay
    if why := _why_not(context):
        replay.miss(f"Nothing was replayed: {why}.")
        return replay
    targets, rest = replay.targets[:_MOST_TARGETS], replay.targets[_MOST_TARGETS:]
    if rest:
        replay.miss(f"Too many functions to replay: {listing(one.name for one in rest)}.")
    if compiled := [one for one in targets if one.is_compiled(context.diff.after)]:
        replay.miss(f"Compiled code cannot be replayed: {listing(one.name for one in compiled)}.")
        targets = [one for one in targets if one not in compiled]
    if targets and (tests := choose_tests(targets, context)):
        _compare(_trials(targets, tests, context), replay, context)
    called = {target for target, _ in replay.recorded}
    compared = {call.target for call in replay.calls}
    if idle := [target.name for target in targets if target not in called]:
        replay.miss(f"No test that was replayed calls {listing(idle)}.")
    unpaired = [target.name for target in targets if target in called - compared]
    if unpaired := [name for name in unpaired if not any(f"`{name}`" in g for g in replay.gaps)]:
        replay.miss(f"On the base, the tests do not get as far as calling {listing(unpaired)}.")
    return replay


def _compare(trees: list[tuple[list[Callee], Trial]], replay: Replay, context: RunContext) -> None:
    runs = context.harness.run_all([trial for _, trial in trees], despite_obstacles=True)
    patch, base, *older = (
        _recording(run, probed, replay) for run, (probed, _) in zip(runs, trees, strict=True)
    )
    good = older[0] if older else {}
    replay.compare(patch, base, good, {})
    if any(doubtful(replay.calls, replay, context)):
        # What a process settles once, such as a key made at import, is noise only between runs.
        probed, trial = trees[1]
        again = trial.model_copy(update={"env": {_VARIABLE: "2"}})
        (run,) = context.harness.run_all([again], despite_obstacles=True)
        replay.compare(patch, base, good, _recording(run, probed, replay))


def _why_not(context: RunContext) -> str | None:
    if context.harness.runner.environment.sandbox == "none":
        return "varied calls are made only in a sandbox, and there is none"
    return "the failing test is slow" if context.goal and context.goal.is_slow else None


def _trials(
    targets: list[Callee], tests: tuple[str, ...], context: RunContext
) -> list[tuple[list[Callee], Trial]]:
    """With the patch, on the base, and on the last good commit if there is one."""
    harness, goal, diff = context.harness, context.goal, context.diff
    seconds = min(_SECONDS_A_FUNCTION, _SHARE_OF_BUDGET * harness.budget.left / len(targets))
    shared = {"TRACED": traced_paths(context), "SECONDS": max(1, round(seconds))}
    named = {target: literals(target, context) for target in targets}
    trials = []
    for source in filter(None, (diff.after, diff.before, context.last_good)):
        probed = [target for target in targets if target.function_in(source)]
        control = source is not diff.after
        probes = [_probe(t, source, LITERALS=named[t], CONTROL=control, **shared) for t in probed]
        fields: dict[str, Any] = {"tests": tests, "probes": probes}
        fields |= {"env": {_VARIABLE: "1"}, "timeout": harness.budget.left / 3}
        changes = context.changes if source is diff.after else ()
        if source is not context.last_good:
            trial = harness.attempt(goal, changes, **fields) if goal else None
            trials.append((probed, trial or harness.trial(changes, **fields)))
        elif probed and goal and context.culprit and (parent := context.culprit.commit.parent):
            trials.append((probed, on_last_good(parent, goal, harness, **fields)))
    return trials


def probe_text(**constants: object) -> str:
    """The modules of `probes` as one."""
    texts = [probe_code(__package__, module) for module in _MODULES]
    texts.append(probe_code(__package__, "entry", **constants))
    return _FUTURE + "\n".join(texts).replace(_FUTURE, "")


def _probe(target: Callee, source: Source, **constants: object) -> Probe:
    function = target.function_in(source)
    assert function
    receiver = receiver_of(source[target.path], function)
    code = probe_text(NAME=target.name, RECEIVER=receiver, **constants)
    return Probe(path=target.path, line=function.lineno, code=code, when="call")


def _recording(run: Run, targets: Sequence[Callee], replay: Replay) -> Recording:
    if run.obstacle or run.timed_out:
        replay.miss(f"A replay did not run to its end: {run.obstacle or 'it ran out of time.'}")
    recording: Recording = {}
    for seen in run.observations:
        target = targets[seen.probe]
        try:
            call = Recorded.model_validate(seen.value)
        except ValidationError:
            why = seen.error or "its record cannot be read"
            replay.miss(f"A call of `{target.name}` was not replayed: {why}.")
        else:
            recording.setdefault((target, seen.test), []).append(call)
    return recording
