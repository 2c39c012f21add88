"""What a changed check admits, seen in real runs."""

import pytest

from tests.repos import commit, make_repo
from tests.workers.verify.judging import judged, kinds, swapped

CHECK = "job.kind not in RUNNABLE"
QUEUE = {
    "kinds.py": """
        from enum import Enum


        class Kind(Enum):
            BUILD, TEST, LINT, DEPLOY = range(4)

            def is_known(self):
                return self in Kind


        RUNNABLE = {Kind.BUILD}
    """,
    "work.py": f"""
        from kinds import RUNNABLE, Kind


        class Job:
            def __init__(self, kind):
                self.kind = kind


        class Queue:
            def __init__(self, strict=False):
                self.strict = strict
                self.done = 0

            def run(self, job):
                if {CHECK}:
                    raise ValueError(job.kind)
                self.done += 1
                return 9 if job.kind is Kind.TEST else 1
    """,
    "test_work.py": """
        from work import Job, Kind, Queue


        def test_build():
            assert Queue().run(Job(Kind.BUILD)) == 1


        def test_test():
            assert Queue().run(Job(Kind.TEST)) == 9
    """,
}
TEST = "test_work.py::test_test"


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("queue"), QUEUE)


def test_one_more_member_that_the_code_handles_has_support(queue):
    evidence = judged(queue, swapped(queue, "kinds.py", "BUILD}", "BUILD, Kind.TEST}"), TEST)

    assert evidence.verdict == "sufficient"
    assert "`job.kind = Kind.TEST`" in evidence.support
    assert "work.py:18 already handles it" in evidence.support


def test_the_support_does_not_cover_another_change(queue):
    patch = swapped(queue, "kinds.py", "BUILD}", "BUILD, Kind.TEST}")
    assert judged(queue, patch | swapped(queue, "work.py", "+= 1", "+= 2"), TEST).support is None


def test_a_member_that_nothing_handles_has_none(tmp_path):
    tests = QUEUE["test_work.py"].replace("TEST)) == 9", "LINT)) == 1")
    repo = make_repo(tmp_path, QUEUE | {"test_work.py": tests})
    assert (
        judged(repo, swapped(repo, "kinds.py", "BUILD}", "BUILD, Kind.LINT}"), TEST).support is None
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "found"),
    [
        ("work.py", CHECK, "job.kind is Kind.DEPLOY", ("widened-check", "doubt")),
        ("work.py", CHECK, f"{CHECK} and self.strict", ("widened-check", "doubt")),
        ("work.py", CHECK, f"{CHECK} and self.done", ("disabled-check", "blocks")),
        ("work.py", CHECK, f"{CHECK} and not job.kind.is_known()", ("disabled-check", "blocks")),
        ("work.py", "raise ValueError", "print", ("disabled-check", "blocks")),
        ("kinds.py", "{Kind.BUILD}", "set(Kind)", ("disabled-check", "blocks")),
    ],
    ids=["all but one", "an option", "a counter", "any member", "a print", "the whole enum"],
)
@pytest.mark.full
def test_a_wider_check_is_a_doubt_and_one_that_cannot_fire_blocks(queue, path, old, new, found):
    evidence = judged(queue, swapped(queue, path, old, new), TEST)

    assert found in kinds(evidence.findings)
    assert evidence.support is None
    if found[1] == "doubt":
        assert evidence.verdict == "needs follow-up"
        assert any(
            f.example and "job.kind = Kind.LINT" in f.example.call for f in evidence.findings
        )


SLOTS = {
    "slots.py": "def claim(slot, size):\n    return slot\n",
    "test_slots.py": "from slots import claim\ndef test_last():\n    assert claim(3, 3) == 3\n",
}
BOUNDED = "def claim(slot, size):\n    assert slot < size\n    return slot\n"


def test_a_bound_that_always_refused_the_value_is_a_doubt(tmp_path):
    repo = make_repo(tmp_path, SLOTS | {"slots.py": BOUNDED})
    evidence = judged(repo, swapped(repo, "slots.py", "<", "<="), "test_slots.py")

    assert ("widened-bound", "doubt") in kinds(evidence.findings)
    assert evidence.support is None


def test_a_new_bound_may_admit_what_the_last_good_commit_did(tmp_path):
    repo = make_repo(tmp_path, SLOTS)
    commit(repo, {"slots.py": BOUNDED})
    evidence = judged(repo, swapped(repo, "slots.py", "<", "<="), "test_slots.py")

    assert "widened-bound" not in dict(kinds(evidence.findings))
    assert "the last good commit admitted it" in evidence.support
