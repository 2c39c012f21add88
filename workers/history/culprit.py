"""Finds the commit that brought a failure in, and the last commit on which the tests passed."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from fixers.lab import Culprit
from fixers.node_ids import file_of
from fixers.source import Source
from fixers.wording import count, quoted
from workers.git import Repository
from workers.history import log
from workers.history.bisection import Bisection, State
from workers.history.past import Past, Sighting, on_commit
from workers.runner.trial import Trial
from workers.snapshot import source_at
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness

__all__ = ["find_culprit", "last_good_source", "on_commit", "on_last_good"]

_DOCUMENTS = (".md", ".rst", ".adoc")
_MOST_FAILURES = 4
"""How often the failure may change its form on the way back."""
# Nobody leaves a test red for longer. More likely it passed, with the dependencies of its day.
_UNNOTICED_COMMITS, _UNNOTICED_SECONDS = 20, 30 * 24 * 3600
_CHEAP_SECONDS, _MOST_AT_ONCE = 2, 3
_SHALLOW = "this is a shallow clone (`git fetch --unshallow` gives it its history)"


def find_culprit(goal: Goal, harness: Harness) -> Culprit | None:
    """The culprit; or None, with a note that says why."""
    found = _Search(goal.focused_on(goal.failure), harness).run()
    if isinstance(found, str):
        harness.notes.append(f"No culprit is named: {found}.")
        return None
    return found


def last_good_source(culprit: Culprit | None, repository: Repository) -> Source | None:
    """The files of the culprit's parent, if the tests passed there."""
    parent = culprit.commit.parent if culprit and culprit.parent_passed else None
    return source_at(repository, parent) if parent else None


def on_last_good(parent: str, goal: Goal, harness: Harness, **fields: Any) -> Trial:
    """The trial that the culprit's parent passes: today's tests if it can, or else its own."""
    past = Past(goal.focused_on(goal.failure), harness)
    if past.todays(parent).kind == "passes":
        return on_commit(parent, goal, harness, **fields)
    own = past.own(parent).trial
    # Ids that are asked for may be today's, which that commit lacks.
    tests = tuple(dict.fromkeys([*own.tests, *fields.get("tests", ())]))
    return Trial.model_validate(dict(own) | fields | {"tests": tests})


class _Search:
    """Each commit's own tests show where the test turned red, as CI saw it. If the test was only
    added or changed there, today's test is carried further back, to find an older regression."""

    def __init__(self, goal: Goal, harness: Harness) -> None:
        self._goal, self._harness, self._repository = goal, harness, harness.repository
        self._commits = self._repository.first_parent_history(harness.head)
        self._past = past = Past(goal, harness)
        self._own = cache(lambda at: past.own(self._commits[at]))
        self._todays = cache(lambda at: past.todays(self._commits[at]))
        self._known = [goal.failure]
        """The forms that the failure has taken."""
        self._bisection = Bisection(len(self._commits))
        self._tried: set[int] = set()

    def run(self) -> Culprit | str:
        if self._goal.is_slow and not self._harness.options.bisect_slow_tests:
            return "the test is slow, and `bisect_slow_tests` is not set"
        try:
            return self._from(0)
        except OutOfTime:
            return f"the search ran out of time, and got back to {self._name(self._bisection.bad)}"

    def _from(self, start: int) -> Culprit | str:
        at = self._oldest_failing(start, self._own, to_the_first=True)
        if at == len(self._commits) - 1:
            if self._repository.is_shallow():
                return _SHALLOW
            if len(self._known) > 1:
                return "the test fails on the first commit too, in another way"
            return "the failure is as old as the first commit"
        good, before = self._bisection.good, self._own(at + 1)
        has_passed = before.kind == "passes" and self._is_same_test(at, before)
        if has_passed and not all(map(self._is_beside_the_code, self._changed(at))):
            return self._regression(at, self._own)
        todays = self._todays(at + 1)
        if todays.kind == "passes":
            return self._regression(at, self._own if has_passed else self._todays)
        if before.kind == "fails":
            if len(self._known) > _MOST_FAILURES:
                return f"the test also fails on {self._name(at + 1)}, in another way"
            self._known.append(before.failures[0])
            return self._from(at + 1)
        if todays.shows(self._known) and (older := self._older_regression(at + 1)):
            return older
        if before.kind != "unknown":
            return self._never_passed(at, before, todays)
        text = f"the test fails on {self._name(at)}, and did not run on its parent"
        text += f" ({before.obstacle})"
        if good is not None and self._own(good).kind == "passes":
            text += f", so it lies in `{self._commits[good][:10]}..{self._commits[at][:10]}`"
        return text

    def _older_regression(self, start: int) -> Culprit | str | None:
        at = self._oldest_failing(start, self._todays, to_the_first=False)
        if (good := self._bisection.good) is None:
            return _SHALLOW if self._repository.is_shallow() else None
        if self._todays(good).kind != "passes":
            return None
        if good == at + 1:
            return self._regression(at, self._todays)
        return f"today's test fails on {self._name(at)} and passes on {self._name(good)}"

    def _oldest_failing(
        self, start: int, look: Callable[[int], Sighting], *, to_the_first: bool
    ) -> int:
        """Where the stretch of commits that fail like `start` begins."""

        def state(at: int) -> State:
            self._tried.add(at)
            seen = look(at)
            return (
                "bad" if seen.shows(self._known) else "skip" if seen.kind == "unknown" else "good"
            )

        size = len(self._commits)
        self._bisection = bisection = Bisection(size, states={start: "bad"})
        if to_the_first and start + 1 < size:
            # The parent comes first, and most often spares the reading of any history.
            bisection.states[start + 1] = state(start + 1)
        if bisection.good is None:
            bisection.suspects = self._suspects
            # With no trace, or to find a change to data or settings, any commit may matter.
            beyond = range(max(self._changes, default=start - 1) + 1, size - 1)
            is_open = to_the_first or not self._goal.failure.executed
            bisection.changes = [*self._changes, *(beyond if is_open else ())]
        at_once = self._at_once if look is self._own else 1
        while ahead := bisection.ahead(at_once):
            for at in ahead if ahead[1:] else ():
                self._past.start_own(self._commits[at])
            for at in ahead:
                bisection.states[at] = state(at)
                if bisection.states[at] != "bad":
                    break
        return bisection.bad

    @property
    def _at_once(self) -> int:
        """Idle cores try the commits that may come next, if a run that is wasted costs little."""
        harness = self._harness
        is_cheap = self._goal.seconds < _CHEAP_SECONDS and not harness.request.project.options.setup
        return min(harness.runner.slots, _MOST_AT_ONCE) if is_cheap else 1

    def _regression(self, at: int, look: Callable[[int], Sighting]) -> Culprit | str:
        before = look(at + 1)
        if not self._goal.is_slow:
            again = self._past.look_at_each_seed(before.trial.model_copy(update={"seeds": (1, 2)}))
            if any(seen.kind != "passes" for seen in again):
                return f"the test does not pass every time on {self._name(at + 1)}"
        if look is self._own:
            text = "Each with its own tests, this commit fails and its parent passes"
        else:
            text = "Today's test passes on this commit's parent, and the test fails on this commit"
        return self._culprit(at, text)

    def _never_passed(self, at: int, before: Sighting, todays: Sighting) -> Culprit | str:
        newest, commit = (self._repository.log("-1", self._commits[n])[0] for n in (0, at))
        is_old = at > _UNNOTICED_COMMITS and newest.time - commit.time > _UNNOTICED_SECONDS
        if is_old or any(failure.phase == "collect" for failure in self._known[1:]):
            return (
                f"the test already fails on {self._name(at)}, {count(at, 'commit')} ago, so look "
                "for a change in its dependencies or the machine too"
            )
        verb = {"skipped": "switched on", "passes": "changed"}.get(before.kind, "added")
        if before.kind == "passes" and not self._is_same_test(at, before):
            verb = "added"
        text = f"This commit {verb} the test, and it fails there"
        if todays.failures:
            text += ". Today's test fails on its parent too"
        return self._culprit(at, text).model_copy(update={"parent_passed": False})

    def _culprit(self, at: int, text: str) -> Culprit:
        text += f" ({count(len(self._tried), 'older commit')} tried)."
        if len(self._known) > 1:
            text += f" The failure was {quoted(self._known[-1].headline)} at first."
        return log.describe(self._repository, self._commits[at], text)

    def _is_same_test(self, at: int, before: Sighting) -> bool:
        """Whether a test that passed on the parent is one that fails on the commit."""
        failing = self._own(at).failures if at else (self._goal.failure,)
        tests = {*(f.test for f in failing), *(() if at else self._goal.selection)}
        passed = set(map(_function, before.passed))
        return failing[0].phase == "collect" or not passed.isdisjoint(map(_function, tests))

    def _is_beside_the_code(self, path: str) -> bool:
        is_document = path.endswith(_DOCUMENTS) and path != file_of(self._goal.failure.test)
        return is_document or self._harness.source.is_test(path)

    def _changed(self, at: int) -> list[str]:
        return self._repository.changed_paths(self._commits[at + 1], self._commits[at])

    def _name(self, at: int) -> str:
        return f"`{self._commits[at][:10]}`"

    @cached_property
    def _code(self) -> set[str]:
        """The product's files that the failing test ran."""
        paths = {*self._goal.failure.executed, *(frame.path for frame in self._goal.failure.frames)}
        return {path for path in paths if not self._harness.source.is_test(path)}

    @cached_property
    def _changes(self) -> list[int]:
        paths = [*sorted(self._code), file_of(self._goal.failure.test)]
        return self._numbers(log.file_history(self._repository, self._harness.base, paths))

    @cached_property
    def _suspects(self) -> list[int]:
        """The commits that last changed the lines in the traceback."""
        frames = [frame for frame in self._goal.failure.frames if frame.path in self._code][:2]
        base = self._harness.base
        found = (log.line_history(self._repository, base, f.path, f.line, f.line) for f in frames)
        return self._numbers([commit.id for commits in found for commit in commits[:1]])

    def _numbers(self, ids: list[str]) -> list[int]:
        numbers = {id: at for at, id in enumerate(self._commits[:-1])}
        return [numbers[id] for id in ids if id in numbers]


def _function(test: str) -> str:
    return test.partition("::")[2].partition("[")[0]
