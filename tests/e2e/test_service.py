"""Real Gitea, Redis, PostgreSQL and processes, driven as a team would."""

import json
import subprocess
import sys

import pytest

from tests.forges.bugs import FILES, report_of
from tests.waiting import wait_for


@pytest.mark.parametrize("alike", [2, pytest.param(10, marks=pytest.mark.full)])
def test_a_labelled_issue_becomes_a_merged_pull_request(on_gitea, redis, postgres, cluster, alike):
    repo = on_gitea(FILES)
    service = cluster(repo, 2, broker_url=redis.url, database_url=postgres.new_database())

    issue = repo.open_issue(*report_of("test_script[letters]"))
    [job] = service.ended_jobs(1)
    assert (job["state"], job["outcome"]) == ("done", "fixed"), job["error"]
    [pull] = repo.pulls()
    assert pull["title"].startswith(f"[#{issue}][fix] ")
    assert pull["head"]["ref"] == f"repair-bot-bug{issue}"
    for heading in ("Summary", "Test plan", "Links", "Dev Engineer Review", "QA Engineer Review"):
        assert f"## {heading}" in pull["body"]
    diff = repo.diff(pull["number"])
    assert diff.count("diff --git") == 1
    assert "\n+from base64 import encodebytes" in diff
    wait_for(lambda: pull["html_url"] in "".join(repo.bot_comments(issue)))
    repo.merge(pull["number"])
    wait_for(lambda: "is merged" in "".join(repo.bot_comments(issue)))
    assert len(repo.bot_comments(issue)) == 1

    issues = [repo.open_issue(*report_of(f"test_maps[{size}]")) for size in range(alike)]
    outcomes = sorted(job["outcome"] or job["error"] for job in service.ended_jobs(1 + alike)[1:])
    assert outcomes == ["duplicate"] * (alike - 1) + ["fixed"]
    [_, pull] = repo.pulls()
    for issue in issues:
        assert f"/issues/{issue})" in pull["body"]
        wait_for(lambda issue=issue: pull["html_url"] in "".join(repo.bot_comments(issue)))
        assert len(repo.bot_comments(issue)) == 1

    command = [sys.executable, "-m", "bot", "jobs", "--all", "--json"]
    every_job = json.loads(subprocess.check_output(command, env=service.env))
    assert [job["title"] for job in every_job].count("Searching for a fix") == 2
    for process in (service.web, service.forge_worker, *service.runners):
        assert repo.token not in process.log.read_text()
