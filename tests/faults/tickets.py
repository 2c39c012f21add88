"""The drill's tickets, and what must have become of them."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import unified_diff
from functools import partial

from tests.forges.bugs import BAD, GOOD
from tests.repos import commit, git
from workers.queue.job import State
from workers.queue.reader import Reader
from workers.queue.tables import jobs

KINDS = ("fixer", "agent", "causes", "verify")
"""A fixer or the agent mends the bug; a second test fails for good; or a patch is only judged."""

SETTINGS = """
[repair]
max_repeats = 3
fixers = ["moved-name", "agent"]
required = ["test_other.py"]
"""
TEST = """
def test_holds():
    from vendor.bug_{0} import holds

    assert holds(dict())
"""
HOPELESS = "def test_sum():\n    assert 1 + 1 == 3\n"
MENDED, MOVED = (text.format(name="Mapping") for text in (GOOD, BAD))
_RIGHT, _WRONG = "isinstance(value, Mapping)", "value is Mapping"
_ENDS = (State.DONE, State.FAILED, State.CANCELLED)
AGENT = f"""
bug=$(grep -o 'test_[0-9][0-9]*.py' | head -n 1 | tr -dc 0-9)
sleep 1
sed -i 's/{_WRONG}/{_RIGHT}/' vendor/bug_$bug.py
"""


@dataclass
class Ticket:
    kind: str
    bug: int | None
    """Tickets with the same number have the same cause. With none, the test passes."""
    issue: int = 0
    is_filed: bool = False

    @property
    def test(self):
        return "test_other.py::test_it" if self.bug is None else f"test_{self.bug}.py::test_holds"

    def file(self, rig):
        """A patch is posted until the server takes it, as its sender would."""
        if self.kind == "verify":
            path = f"vendor/bug_{self.bug}.py"
            sides = (text.splitlines(keepends=True) for text in (MOVED, MENDED))
            diff = "".join(unified_diff(*sides, f"a/{path}", f"b/{path}"))
            self.is_filed = rig.post_patch(diff, self.test, key=self.test)
            return
        tests = [self.test, *[f"test_sum_{self.bug}.py::test_sum"] * (self.kind == "causes")]
        with rig.github.lock:
            body = "".join(f"    FAILED {test}\n" for test in tests)
            self.issue, self.is_filed = rig.repo.open_issue(f"{self.test} fails", body), True
        rig.announce(self.issue)

    def jobs(self, reader):
        if self.kind == "verify":
            return reader.find(jobs.c.title.endswith(f" {self.test}"), jobs.c.asked)
        return reader.find(jobs.c.subject == f"acme/shop#{self.issue}", jobs.c.asked)

    def has_ended(self, reader):
        return (found := self.jobs(reader)) and all(job.ended_at for job in found)


def plant(rig, tickets):
    """Replace the branch with one commit that has these tickets' bugs, so that it stays small."""
    files = {".repair-bot.toml": SETTINGS, "test_other.py": "def test_it():\n    assert [0]\n"}
    for kind, bug in {(t.kind, t.bug) for t in tickets if t.bug is not None}:
        # Anywhere but in vendored code, the first patch would mend the other bugs too.
        files[f"vendor/bug_{bug}.py"] = MENDED.replace(_RIGHT, _WRONG) if kind == "agent" else MOVED
        files |= {f"test_sum_{bug}.py": HOPELESS} if kind == "causes" else {}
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
        is_split = ticket.kind == "causes" and found and outcome_of(found[0]) != "set aside"
        if len(found) != (3 if is_split else 1):
            yield f"{ticket} has {len(found)} jobs"
            continue
        for job in found:
            ends = [e for e in rig.read(partial(Reader.events, job_id=job.id)) if e.stage in _ENDS]
            if len(ends) != 1:
                yield f"job {job.id} ended {len(ends)} times"
        if ticket.kind == "verify":
            yield from _of_verdict(ticket, found[0])
            continue
        yield from _of_comments(rig.repo.bot_comments(ticket.issue), found)
        for job in found:
            if job.request["ticket"]["tests"] == [ticket.test]:
                by_bug[ticket.bug].append(job)
            elif outcome_of(job) not in ("no_fix", "set aside"):
                yield f"job {job.id}, which no patch can cure, ended as {outcome_of(job)}"
    for job in by_bug.pop(None, ()):
        if outcome_of(job) not in ("not_reproduced", "set aside"):
            yield f"job {job.id}, whose test passes, ended as {outcome_of(job)}"
    yield from _of_pulls(rig.repo, by_bug)


def _of_verdict(ticket, job):
    """Where other files have the same bug, the gate finds no support for mending only one."""
    findings = {finding["check"] for finding in job.result["findings"]} if job.result else set()
    is_right = job.result and job.result["cured"] == [ticket.test] and findings <= {"no-support"}
    if not is_right and outcome_of(job) != "set aside":
        yield f"job {job.id}, whose patch is right, ended as {outcome_of(job)}"


def _of_comments(said, its_jobs):
    """One for each job: so one in all, unless the ticket has several causes."""
    for job in its_jobs:
        ending = f"ended as `{job.outcome}`" if job.outcome else "could not finish"
        wanted = (f"Job {job.id} {ending}", job.product or "")
        if len(said) != len(its_jobs) or not any(all(w in one for w in wanted) for one in said):
            yield f"job {job.id} ended as {outcome_of(job)}, but its issue was told {said}"


def _of_pulls(repo, by_bug):
    pulls = defaultdict(list)
    for pull in repo.pulls():
        head = f"refs/pull/{pull['number']}/head"
        path, *others = git(repo.bare, "diff", "--name-only", f"{head}^", head).split()
        bug = int(path.removeprefix("vendor/bug_").removesuffix(".py"))
        pulls[bug].append(pull["html_url"])
        if others or git(repo.bare, "show", f"{head}:{path}") != MENDED.strip():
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
