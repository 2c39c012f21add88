"""The files that a trial runs on, for placing probes in an older commit."""

from fixers.source import Source
from workers.runner.trial import Trial
from workers.snapshot import source_at
from workers.trials.harness import Harness


def source_of(trial: Trial, harness: Harness) -> Source:
    files = {change.path: change.content for change in trial.changes}
    source = source_at(harness.repository, trial.commit).with_files(files)
    return source.with_tests(harness.source.is_test)
