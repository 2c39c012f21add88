"""The drill's tickets, and what must have become of them."""

from collections import defaultdict
from dataclasses import dataclass

from tests.forges.bugs import BAD, GOOD
from tests.repos import commit, git
from workers.queue.job import State
from workers.queue.tables import jobs

SETTINGS = """
[repair]
max_repeats = 3
fixers = ["moved-name"]
required = ["test_other.py"]
"""
TEST = """
def test_holds():
    from vendor.bug_{0} import holds

    assert holds(dict())
"""
_ENDS = (State.DONE, State.FAILED, State.CANCELLED)


@dataclass
class Ticket:
    bug: int | None
    """Tickets with the same number have the same cause. With none, the test passes."""
    issue: int = 0

    def file(self, rig):
        test = "test_other.py::test_it" if self.bug is None else f"test_{self.bug}.py::test_holds"
        with rig.github.lock:
            self.issue = rig.repo.open_issue(f"{test} fails", f"    FAILED {test}\n")
        rig.announce(self.issue)

    def jobs(self, reader):
        return reader.find(jobs.c.subject == f"acme/shop#{self.issue}", jobs.c.asked)


def plant(rig, tickets):
    """Replace the branch with one commit that has these tickets' bugs, so that it stays small."""
    files = {".repair-bot.toml": SETTINGS, "test_other.py": "def test_it():\n    assert [0]\n"}
    for bug in {ticket.bug for ticket in tickets} - {None}:
        # Anywhere but in vendored code, the first patch would mend the other bugs too.
        files[f"vendor/bug_{bug}.py"] = BAD.format(name="Mapping")
        files[f"test_{bug}.py"] = TEST.format(bug)
    with rig.github.lock:
        for number, issue in rig.repo.issues.items():
            if issue["state"] == "open":
                rig.repo.close(number)
        git(rig.repo.path, "update-ref", "-d", "HEAD")
        commit(rig.repo.path, dict.fromkeys(rig.repo.path.rglob("*.py")) | files)
        git(rig.repo.path, "push", "--force", "origin", "main")


def outcome_of(job):
    return job.outcome or ("set aside" if job.error.startswith("Set aside") else job.error)


def violations(rig, tickets):
    """What is wrong, once the service has nothing left to do."""
    by_bug = defaultdict(list)
    for ticket in tickets:
        found = rig.read(ticket.jobs)
        if len(found) != 1:
            yield f"issue {ticket.issue} has {len(found)} jobs"
            continue
        yield from _of_ticket(rig, ticket, found[0])
        by_bug[ticket.bug].append(found[0])
    for job in by_bug.pop(None, ()):
        if outcome_of(job) not in ("not_reproduced", "set aside"):
            yield f"job {job.id}, whose test passes, ended as {outcome_of(job)}"
    yield from _of_pulls(rig.repo, by_bug)


def _of_ticket(rig, ticket, job):
    ends = [e for e in rig.read(lambda reader: reader.events(job.id)) if e.stage in _ENDS]
    if len(ends) != 1:
        yield f"job {job.id} ended {len(ends)} times"
    said = rig.repo.bot_comments(ticket.issue)
    wanted = (f"`{job.outcome}`" if job.outcome else "could not finish", job.product or "")
    if len(said) != 1 or not all(words in said[0] for words in wanted):
        yield f"issue {ticket.issue} ended as {outcome_of(job)}, but was told {said}"


def _of_pulls(repo, by_bug):
    pulls = defaultdict(list)
    for pull in repo.pulls():
        head = f"refs/pull/{pull['number']}/head"
        path, *others = git(repo.bare, "diff", "--name-only", f"{head}^", head).split()
        bug = int(path.removeprefix("vendor/bug_").removesuffix(".py"))
        pulls[bug].append(pull["html_url"])
        if (
            others
            or git(repo.bare, "show", f"{head}:{path}") != GOOD.format(name="Mapping").strip()
        ):
            yield f"{pull['html_url']} holds a wrong patch"
    for bug, its_jobs in by_bug.items():
        urls = pulls.pop(bug, [])
        if len(urls) > 1:
            yield f"bug {bug} has {len(urls)} pull requests"
        ended = [job for job in its_jobs if outcome_of(job) != "set aside"]
        outcomes = sorted(map(outcome_of, ended))
        fixes = (1,) if ended == its_jobs else (0, 1)
        if outcomes not in [["duplicate"] * (len(ended) - n) + ["fixed"] * n for n in fixes]:
            yield f"the jobs {[job.id for job in ended]} of bug {bug} ended as {outcomes}"
        elif any(job.product not in urls for job in ended):
            yield f"a ticket of bug {bug} does not name its pull request"
    yield from (f"no ticket asked for {urls}" for urls in pulls.values())
