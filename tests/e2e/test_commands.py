"""Conversations with the bot on a real Gitea, with real webhooks and workers."""

import time
import uuid
from contextlib import closing

import psutil
import pytest

from bot.commands.pinning import MARGIN_SECONDS
from bot.service.inbox import arrivals
from bot.settings.service import load_settings
from tests.forges.hosted import STRANGER
from tests.waiting import wait_for

SLEEPER = f"sleeper-{uuid.uuid4()}"
CRATES = """
def crates_for(bottles):
    if bottles > 240:
        raise ValueError("an order holds at most 240 bottles")
    crates = -(-bottles // 12)
    if bottles > 1000:
        raise OverflowError("the van is full")
    return crates
"""
FILES = {
    ".repair-bot.toml": """
        runner.env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }
        repair = { max_repeats = 3, fixers = ["dead-check"], suite = ["x.py"] }
    """,
    "pytest.ini": "[pytest]\npython_files = x.py\npython_functions = t\n",
    "crates.py": "def crates_for(bottles):\n    return -(-bottles // 12)\n",
    "x.py": """
        import pytest
        from crates import crates_for

        @pytest.mark.parametrize("bottles", [13], ids=["a/b-c:1,2"])
        def t(bottles):
            assert crates_for(bottles) == 2
    """,
    "slow.py": f"""
        import subprocess, sys

        def t():
            subprocess.run([sys.executable, "-c", "import time; time.sleep(600)", "{SLEEPER}"])
    """,
}


def reply(repo, number, *words):
    def found():
        time.sleep(0.3)  # Each look costs CPU that the workers need.
        comments = repo.bot_comments(number)
        assert not any("not carried out" in text or "FAILURE" in text for text in comments)
        return next((text for text in comments if all(word in text for word in words)), None)

    return wait_for(found, 300)


def wait_until_seen(repo, pull):
    """A command that comes sooner may have been raced by the push, and is refused."""

    def recorded_at():
        with store.reading() as reader:
            history = arrivals(reader, repo.name.lower(), pull["number"])
        return next((arrival.at for arrival in history if arrival.kind == "pull_head"), None)

    with closing(load_settings().open_store()) as store:
        # The forge gives a comment's time in whole seconds.
        moment = wait_for(recorded_at) + MARGIN_SECONDS + 1
    wait_for(lambda: time.time() > moment)


def statuses(repo, pull):
    return repo.call("GET", f"/commits/{pull['head']['sha']}/status")["statuses"] or []


def sleepers():
    return [p for p in psutil.process_iter(["cmdline"]) if SLEEPER in (p.info["cmdline"] or ())]


@pytest.mark.timeout(900)
@pytest.mark.full
def test_a_verification_a_kill_and_a_remark_that_ends_in_a_skip(on_gitea, cluster):
    repo = on_gitea(FILES)
    service = cluster(repo)
    pull = repo.open_pull("limits", {"crates.py": CRATES})
    number, commit = pull["number"], pull["head"]["sha"][:12]
    wait_until_seen(repo, pull)

    repo.comment(number, '/bot skip --comment "Trust me"', STRANGER)
    repo.comment(number, "/bot run --only-qa-verify test x.py::t[a/b-c:1,2]")
    ended = reply(repo, number, "**SUCCESS**")
    (job,) = service.ended_jobs(1)
    heading = f"[Job {job['id']}]({service.url}/jobs/{job['id']}): `run` at {commit}"
    assert repo.bot_comments(number)[0].startswith(f"{heading} triggered")
    assert ended.startswith(f"{heading} ended with **SUCCESS**. 1 test passed")
    assert statuses(repo, pull) == []

    repo.comment(number, "/bot run --only-qa-verify test slow.py::t")
    wait_for(sleepers)
    repo.comment(number, "/bot kill")
    wait_for(lambda: not sleepers())
    reply(repo, number, "**ABORTED**", "Killed by maintainer")

    for body in ("This can never fire: the limit above is lower.", "/bot fix"):
        remark = {"path": "crates.py", "new_position": 5, "body": body}
        repo.call("POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "comments": [remark]})
    ended = reply(repo, number, "`fix`", "**SUCCESS**")
    _, fix = repo.pulls()
    assert fix["html_url"] in ended
    assert fix["base"]["ref"] == "limits"
    assert "\n-    if bottles > 1000:" in repo.diff(fix["number"])

    wait_until_seen(repo, fix)
    repo.comment(fix["number"], "/bot skip --comment \u201cIt only removes a dead check\u201d")
    reply(repo, fix["number"], "`skip`", "**SUCCESS**")
    (status,) = statuses(repo, fix)
    assert status["status"] == "success"
    assert (
        status["description"] == "Skipped by maintainer, not tested: It only removes a dead check"
    )
    assert statuses(repo, pull) == []
