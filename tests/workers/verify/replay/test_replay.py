import pytest

from tests.repos import commit, make_repo, project
from tests.workers.verify.judging import changes, judged, swapped, text_of
from workers.host import Host
from workers.runner.options import MachineOptions
from workers.verify.evidence import Example, VerifyRequest
from workers.verify.verify import verify

POOL = {
    "pool.py": """
        import enum
        from dataclasses import dataclass

        Phase = enum.Enum("Phase", "WAITING FILLING DECODING DONE")


        @dataclass
        class Request:
            id: int
            phase: Phase


        def preempt(request):
            assert request.phase == Phase.DECODING
            request.phase = Phase.WAITING
            return request.id


        def claim(slot, size):
            if slot >= size:
                raise ValueError("no such slot")
            return slot


        def blocks(tokens, size):
            return (tokens + size - 1) // size
    """,
    "test_pool.py": """
        from pool import *


        def test_claim():
            assert claim(1, 3) == 1


        def test_preempt():
            assert preempt(Request(7, Phase.DECODING)) == 7


        def test_blocks():
            assert blocks(17, 16) == 2
    """,
}


@pytest.fixture
def pool(tmp_path):
    return make_repo(tmp_path / "pool", POOL)


def replayed(evidence):
    return next(check for check in evidence.checks if check.name == "replayed")


def doubts(evidence):
    return {finding.check: finding.example for finding in evidence.findings if finding.example}


def with_test(body):
    return {"test_pool.py": f"{text_of(POOL['test_pool.py'])}\n\ndef test_new():\n    {body}\n"}


def test_a_patch_that_cures_nothing_must_keep_behaviour(pool):
    evidence = judged(pool, swapped(pool, "pool.py", "slot >= size", "slot > size"))
    example = doubts(evidence)["changed-behaviour"]
    assert example == Example(call="claim(1, 1)", before="raised ValueError", after="returns 1")
    assert evidence.examples[0] == example
    assert (evidence.verdict, evidence.support) == ("needs follow-up", None)


def test_a_rewrite_that_gives_the_same_is_supported(pool):
    evidence = judged(pool, swapped(pool, "pool.py", "slot >= size", "not slot < size"))
    assert "of `claim` gave the same as on the base" in evidence.support
    assert "the patch changes 0" in replayed(evidence).summary


def test_comments_annotations_and_added_tests_need_no_replay(pool):
    files = swapped(pool, "pool.py", "claim(slot, size):", "claim(slot: int, size):  # From 0.")
    evidence = judged(pool, {**files, **with_test("assert claim(0, 1) == 0"), "README.md": "Hi"})
    assert evidence.support == "It changes no product code, and the tests that it adds pass."


@pytest.mark.parametrize(
    ("condition", "admitted"),
    [("in (Phase.DECODING, Phase.FILLING)", None), ("!= Phase.DONE", "Phase.WAITING")],
)
@pytest.mark.full
def test_a_widened_check_may_admit_only_what_the_tests_use(pool, condition, admitted):
    files = swapped(pool, "pool.py", "== Phase.DECODING", condition)
    evidence = judged(pool, {**files, **with_test("preempt(Request(1, Phase.FILLING))")})
    if admitted:
        assert f"phase={admitted}" in doubts(evidence)["admits-more"].call
        assert evidence.support is None
    else:
        assert not doubts(evidence)
        assert evidence.support.startswith("Its tests fail on the base")


@pytest.mark.parametrize(
    ("cure", "is_right"), [("(tokens + size - 1) // size", True), ("tokens // size + 1", False)]
)
def test_a_regression_is_compared_with_the_last_good_commit(pool, cure, is_right):
    slip = "spare=0):\n    return tokens // size + spare"
    old = "size):\n    return (tokens + size - 1) // size"
    own_test = with_test("assert blocks(4, 2, spare=1) > blocks(4, 2)")
    commit(pool, swapped(pool, "pool.py", old, f"size, {slip}") | own_test, "Keep spare blocks")
    evidence = judged(pool, swapped(pool, "pool.py", "tokens // size", cure))
    assert set(doubts(evidence)) == (set() if is_right else {"beyond-the-culprit"})
    assert ("as the last good commit did" in (evidence.support or "")) == is_right


AWKWARD = {
    "odd.py": """
        import asyncio, os, random, threading, time, uuid

        RATE = 2
        KEY = uuid.uuid4().hex


        def stamp(name):
            return name + "!", uuid.uuid4().hex, str(int(time.time())), KEY


        def draws(count):
            for _ in range(count):
                yield random.random() + 0


        async def later(number):
            await asyncio.sleep(0)
            return number + 0


        def risky(number):
            while number == 0:
                pass
            if number < 0:
                os._exit(3)
            return number + 0


        def save(path):
            path.write_text("a" + "!")


        class Meter:
            def __init__(self):
                self.lock, self.total = threading.Lock(), 0

            def add(self, amount):
                with self.lock:
                    self.total += amount * RATE
    """,
    "test_odd.py": """
        from odd import *


        def test_all(tmp_path):
            assert stamp("a") and len(list(draws(2))) == 2 and asyncio.run(later(1)) and risky(5)
            save(tmp_path / "file")
            Meter().add(4)
    """,
}


def test_noise_hangs_crashes_and_effects_are_survived_and_named(tmp_path):
    repo = make_repo(tmp_path / "odd", AWKWARD)
    text = text_of(AWKWARD["odd.py"]).replace(" + 0", "").replace(' + "!"', ' + "!" * 1')
    evidence = judged(repo, {"odd.py": text.replace("RATE = 2", "RATE = 3")})
    check = replayed(evidence)
    for name in ("stamp", "draws", "later", "risky", "Meter.add"):
        assert f"`{name}`" in check.summary
    assert {example.call.partition("(")[0] for example in evidence.examples} == {"meter.add"}
    assert evidence.examples[0].after == "returns None, with self.total: 12"
    notes = " ".join(check.notes)
    for why in ("takes too long", "ends the process", "writes files", "from one call to the next"):
        assert why in notes


def test_nothing_is_replayed_without_a_sandbox(pool):
    patch = changes(swapped(pool, "pool.py", "slot >= size", "not slot < size"))
    host = Host(machine=MachineOptions(sandbox="none"))
    evidence = verify(VerifyRequest(project=project(pool), changes=patch), host)
    assert "only in a sandbox" in replayed(evidence).summary
    assert evidence.support is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def claim(slot, size)", "def claim(slot, size, /)"),
        ("def claim(", "@(lambda function: function)\ndef claim("),
        ("    return slot", "    if size == 1000 * 1000:\n        return 0\n    return slot"),
    ],
)
def test_what_replay_does_not_reach_is_not_supported(pool, old, new):
    assert judged(pool, swapped(pool, "pool.py", old, new)).support is None
