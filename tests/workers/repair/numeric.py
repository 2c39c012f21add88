"""Many failing tests in one repository on one warm runner, as torch is slow to import."""

from contextlib import contextmanager

from fixers.lab import Culprit
from tests.repos import commit, git, make_repo, project
from workers.host import Host
from workers.repair.report import RepairRequest
from workers.runner.runner import Runner
from workers.trials.budget import Budget
from workers.trials.goal import Goal
from workers.trials.harness import Harness


class RedBuild:
    def __init__(self, harness, parent):
        self.harness = harness
        found = {"id": harness.base, "parent": parent, "time": 0}
        found |= dict.fromkeys(("subject", "author", "email"), "")
        paths = harness.repository.changed_paths(parent, harness.base)
        self.culprit = Culprit(commit=found, paths=paths, diff="", evidence="")

    def goal(self, name):
        test = f"test_it.py::{name}"
        run = self.harness.run(self.harness.trial(tests=(test,), trace=True))
        (failure,) = run.failures
        return Goal(failure, (test,), run.seconds, failing={test: failure})


@contextmanager
def red_build(folder, good, bad):
    """`bad` holds the files that the second commit writes."""
    repo = make_repo(folder, good)
    parent = git(repo, "rev-parse", "HEAD")
    commit(repo, bad)
    request, host = RepairRequest(project=project(repo)), Host()
    with Runner(request.project, host) as runner:
        yield RedBuild(Harness(request, runner, host, Budget(3000)), parent)
