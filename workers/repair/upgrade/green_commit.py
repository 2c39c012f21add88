"""Spares the search of history with one run, on a commit that people will have seen pass."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from workers.history.log import line_history
from workers.history.past import Past
from workers.repair.report import VersionDifference
from workers.repair.upgrade.declared import Declaration
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness


def why_no_commit(
    suspect: VersionDifference, declared: Sequence[Declaration], goal: Goal, harness: Harness
) -> str | None:
    """A note, if the test fails in the same way where the pin, or the test itself, was written."""
    with suppress(OutOfTime):
        for commit, what in () if goal.is_slow else _commits(suspect, declared, goal, harness):
            # It may have brought the failure in itself.
            if commit == harness.head:
                continue
            seen = Past(goal, harness).own(commit)
            if seen.shows([goal.failure]):
                return (
                    "History was not searched: with what is installed, the test fails in the same "
                    f"way on `{commit[:10]}`, which {what}."
                )
            if seen.kind == "passes":
                break
    return None


def _commits(
    suspect: VersionDifference, declared: Sequence[Declaration], goal: Goal, harness: Harness
) -> Iterator[tuple[str, str]]:
    repository, source = harness.repository, harness.source
    for pin in [one for one in declared if (one.name, one.path) == (suspect.name, suspect.source)][
        :1
    ]:
        file = source[pin.path]
        if (at := file.text.find(pin.text)) >= 0:
            found = line_history(repository, harness.base, pin.path, *[file.line_of(at)] * 2)
            commits = [commit.id for commit in found]
        else:
            commits = repository.first_parent_history(harness.base, [pin.path])
        yield from ((id, f"wrote that version into `{pin.path}`") for id in commits[:1])
    for frame in [frame for frame in goal.failure.frames if frame.path in source][-1:]:
        found = line_history(repository, harness.base, frame.path, frame.line, frame.line)
        yield from ((one.id, f"wrote `{frame.path}:{frame.line}`") for one in found[-1:])
