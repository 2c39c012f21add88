"""The error, the culprit and the suspect lines are said before the search ends, and are kept."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.bot import fees
from tests.bot.web.dashboard.server import visitor
from tests.forges.service import SIGNED_IN
from tests.repos import commit, make_repo
from workers.host import Cancelled
from workers.known import KnownFailure, Suspect, updated
from workers.queue.handler import Retry
from workers.queue.job import FORGE_QUEUE
from workers.queue.kinds import REPAIR

ERROR, LINE = "assert 17 == 15", "fees.py:2"


@pytest.mark.parametrize("flags", [["--json", fees.TEST], pytest.param([], marks=pytest.mark.full)])
def test_ctrl_c_prints_what_the_terminal_was_told(tmp_path, flags):
    repo = make_repo(tmp_path, fees.FILES)
    culprit = commit(repo, fees.RAISED, "Raise the fee")
    command = [sys.executable, "-m", "bot", "fix", "--python", sys.executable, *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=repo, text=True, **pipes) as bot:
        told = ""
        while LINE not in told and (line := bot.stderr.readline()):
            told += line
        bot.send_signal(signal.SIGINT)
        out, rest = bot.communicate(timeout=60)
    assert bot.returncode == 130 and "Traceback" not in rest
    for text in (told, out):
        assert all(part in text for part in (ERROR, culprit[:12], "Raise the fee", LINE))
    if flags:
        answer = json.loads(out)
        assert (answer["outcome"], answer["culprit"], answer["diff"]) == (
            "cancelled",
            culprit,
            None,
        )
        assert answer["known"][0]["suspects"][0]["code"] == "return price + 7"


@pytest.mark.full
def test_the_one_comment_and_the_job_keep_it_through_a_restart_and_a_cancel(on_github, in_process):
    repo = on_github(fees.FILES)
    culprit = repo.push(fees.RAISED)
    service = in_process(repo)
    issue, repair, seen = (
        repo.open_issue("Red", f"FAILED {fees.TEST}"),
        service.handlers[REPAIR],
        [],
    )

    def look(work, stage, text):
        work.host.announce(stage, text)
        if stage not in ("culprit", "search"):
            return
        service.work([FORGE_QUEUE])
        seen.append(repo.bot_comments(issue))
        if len(seen) == 2:
            raise Retry("its runner was lost.", 0)
        if len(seen) == 3:
            service.web.post(f"/api/jobs/{work.job.parent_id}/cancel", headers=SIGNED_IN)
            raise Cancelled

    def watched(work):
        host = replace(work.host, announce=lambda stage, text: look(work, stage, text))
        return repair(replace(work, host=host))

    service.handlers[REPAIR] = watched
    service.poll()
    [first], [searching], [restarted], [last] = (*seen, repo.bot_comments(issue))
    assert ERROR in first and culprit[:12] not in first
    assert "is at work" in searching and "was cancelled" in last
    [job] = service.jobs()
    answer = service.web.get(f"/api/jobs/{job.id}", headers=SIGNED_IN).json()
    assert answer["known"][0]["culprit"]["id"] == culprit
    page = visitor(service.store).get(f"/jobs/{job.id}").text
    for text in (searching, restarted, last, page):
        assert all(part in text for part in (ERROR, culprit[:10], LINE))


def test_each_failure_of_the_newest_base_has_one_entry():
    first = KnownFailure(base="1", signature="a", test="test_a", error="KeyError")
    more = first.model_copy(update={"suspects": (Suspect(path="a.py", line=1, code="x"),)})
    other, later = (first.model_copy(update={name: "2"}) for name in ("signature", "base"))
    assert updated([first, other], more) == (more, other)
    assert updated([more], first) == (more,)
    assert updated([more, other], later) == (later,)
