"""A ticket's way through the service, with real repairs and the stand-in for GitHub."""

import pytest

from bot.forge.mirror import Mirror
from bot.forge.text import marker
from tests.forges.bugs import FILES, MENDED, report_of
from tests.repos import git
from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, State


@pytest.fixture
def repo(on_github):
    return on_github(FILES)


def outcomes(service):
    return [job.outcome or job.error or job.state for job in service.jobs()]


def repair_but_do_not_publish(service):
    service.poll(queues=[FORGE_QUEUE])
    for queue in (CPU_QUEUE, FORGE_QUEUE, CPU_QUEUE):
        service.work([queue])


@pytest.mark.full
def test_two_causes_behind_one_wrapper_give_two_pull_requests_within_the_cap(repo, in_process):
    service = in_process(repo, credentials=repo.github.app(), forge={"max_open_pulls": 1})
    for module in ("maps", "letters"):
        body = report_of(f"test_script[{module}]")[1] + "\nsubprocess.CalledProcessError: Command\n"
        issue = repo.open_issue("Quoted: Fixes #99, says @someone", body)
    repair_but_do_not_publish(service)
    repo.github.expire_app_tokens()
    service.work()
    [first] = repo.pulls()
    assert outcomes(service) == ["fixed", "running"]
    assert "waits for a place" in repo.bot_comments(issue)[0]

    repo.merge(first["number"])
    service.poll()
    [second] = repo.pulls("open")
    assert outcomes(service) == ["fixed", "fixed"]
    assert "+from base64 import encodebytes" in repo.diff(second["number"])
    assert repo.head("main")[:12] in second["body"], "it was proved again on the newest base"
    [comment] = repo.bot_comments(issue)
    assert second["html_url"] in comment
    written = second["title"] + second["body"] + comment + git(repo.bare, "log", "--all")
    assert "Quoted" in written and "Fixes #99" not in written and "@someone" not in written


@pytest.mark.full
def test_a_worker_that_wakes_without_its_lease_pushes_and_opens_nothing(
    repo, in_process, monkeypatch
):
    service, pushed = in_process(repo), Mirror.pushed
    repo.open_issue(*report_of("test_maps[0]"))

    def freeze(mirror, branch):
        with service.store.transaction() as tx:
            tx.end(service.jobs()[0].id, State.FAILED, error="Its worker was lost.")
        return pushed(mirror, branch)

    monkeypatch.setattr(Mirror, "pushed", freeze)
    service.poll()
    assert outcomes(service) == ["Its worker was lost."]
    assert (repo.pulls(), git(repo.bare, "branch", "--list", "repair-bot*")) == ([], "")


@pytest.mark.full
def test_a_groups_pull_request_removes_the_waivers_of_all_its_tickets(on_github, in_process):
    waived = {"test_maps[0]": 1, "test_maps[1]": 2, "test_arithmetic": 2, "test_maps[2]": 9}
    lines = [
        f"test_library.py::{test} SKIP (https://nvbugs/{bug})\n" for test, bug in waived.items()
    ]
    settings = FILES[".repair-bot.toml"] + '[waivers]\nfile = "waives.txt"\n'
    repo = on_github(FILES | {"waives.txt": "".join(lines), ".repair-bot.toml": settings})
    service = in_process(repo)
    for test in ("test_maps[0]", "test_maps[1]"):
        repo.open_issue(*report_of(test))
    service.poll()
    [pull] = repo.pulls()
    assert sorted(outcomes(service)) == ["duplicate", "fixed"]
    assert git(repo.bare, "show", f"{pull['head']['ref']}:waives.txt") == "".join(lines[2:]).strip()
    assert pull["body"].count("Waiver removed") == 2 and "Waiver kept" in pull["body"]
    runs = len(service.jobs("repair"))
    service.poll()
    assert len(service.jobs("repair")) == runs


@pytest.mark.full
def test_a_ticket_with_two_causes_gets_a_job_for_each(repo, in_process):
    service = in_process(repo)
    title, body = report_of("test_arithmetic")
    issue = repo.open_issue(title, body + report_of("test_maps[0]")[1])
    service.poll()
    [pull] = repo.pulls()
    assert outcomes(service) == ["no_fix", "fixed", "no_fix"]
    assert "+from collections.abc import Mapping" in repo.diff(pull["number"])
    comments = repo.bot_comments(issue)
    assert sum("fail for 2 reasons" in comment for comment in comments) == 1
    assert sum(pull["html_url"] in comment for comment in comments) == 1


@pytest.mark.full
def test_a_ticket_that_the_cap_holds_up_fails_at_its_deadline(repo, in_process):
    service = in_process(repo, forge={"max_open_pulls": 1})
    marked = repo.open_pull("earlier", {"README": "Hello\n"})
    marked["body"] = marker("patch:0")
    issue = repo.open_issue(*report_of("test_maps[0]"))
    service.poll()
    [ticket] = service.jobs()
    assert ticket.state == "running"
    with service.store.transaction() as tx:
        for step in tx.children(ticket.id):
            tx.change(step.id, ended_at=tx.now - service.settings.wait_seconds - 1)
        tx.wake(ticket.id)
    service.work()
    assert service.jobs()[0].state == "failed"
    assert "Merge or close one" in repo.bot_comments(issue)[0]


@pytest.mark.full
def test_no_fix_ends_in_a_diagnosis_and_the_command(repo, in_process):
    service = in_process(repo, public_url="https://bot.example.com")
    issue = repo.open_issue(*report_of("test_arithmetic"))
    service.poll()
    [comment] = repo.bot_comments(issue)
    assert outcomes(service) == ["no_fix"]
    assert f"https://bot.example.com/jobs/{service.jobs()[0].id}" in comment
    assert "test_library.py::test_arithmetic" in comment.partition("To repeat it")[2]
    assert repo.pulls() == []


@pytest.mark.full
def test_a_base_that_was_fixed_meanwhile_gets_no_pull_request(repo, in_process):
    service = in_process(repo)
    repo.open_issue(*report_of("test_maps[0]"))
    repair_but_do_not_publish(service)
    repo.push(MENDED)
    service.work()
    assert (outcomes(service), repo.pulls()) == (["not_reproduced"], [])


@pytest.mark.full
def test_a_pull_request_whose_reply_was_lost_is_found_even_once_merged(repo, in_process):
    service = in_process(repo)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    repo.github.fail("issues/create-comment", 502, after_work=True)
    repo.github.fail("pulls/create", None, after_work=True)
    service.poll()
    repo.merge(repo.pulls()[0]["number"])
    service.hurry()
    service.work()
    assert (outcomes(service), len(repo.pulls())) == (["fixed"], 1)
    [comment] = repo.bot_comments(issue)
    assert "is merged" in comment


@pytest.mark.full
def test_a_closed_patch_does_not_come_back_under_another_ticket(repo, in_process):
    service = in_process(repo)
    repo.open_issue(*report_of("test_maps[0]"))
    service.poll()
    repo.close(repo.pulls()[0]["number"])
    issue = repo.open_issue(*report_of("test_maps[1]"))
    service.poll()
    assert (outcomes(service), len(repo.pulls())) == (["fixed", "no_fix"], 1)
    assert "A person closed" in repo.bot_comments(issue)[0]


@pytest.mark.full
def test_a_recurrence_after_a_merge_is_a_new_group(repo, in_process):
    service = in_process(repo)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    service.poll()
    repo.merge(repo.pulls()[0]["number"])
    repo.push(FILES, "Break it again")
    repo.label(issue)
    repo.issues[issue]["updated_at"] = "2099-01-01T00:00:00Z"
    service.poll()
    assert outcomes(service) == ["fixed", "fixed"]
    assert [pull["state"] for pull in repo.pulls()] == ["closed", "open"]
    [comment] = repo.bot_comments(issue)
    assert repo.pulls()[1]["html_url"] in comment


@pytest.mark.full
def test_each_branch_has_its_own_pull_request(repo, in_process):
    service = in_process(repo)
    repo.push({"VERSION": "1.0\n"}, branch="release/1.0")
    title, body = report_of("test_maps[0]")
    repo.open_issue(title, body)
    repo.open_issue(title, f"{body}\nTarget branch: release/1.0\n")
    service.poll()
    assert [pull["base"]["ref"] for pull in repo.pulls()] == ["main", "release/1.0"]


@pytest.mark.full
def test_a_persons_pull_request_makes_the_ticket_a_duplicate(repo, in_process):
    service = in_process(repo)
    theirs = repo.open_pull("mine", MENDED)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    service.poll()
    assert (outcomes(service), len(repo.pulls())) == (["duplicate"], 1)
    assert theirs["html_url"] in repo.bot_comments(issue)[0]


@pytest.mark.full
def test_tickets_whose_leader_is_gone_go_on_alone_and_still_share_one_patch(repo, in_process):
    service = in_process(repo)
    issues = [repo.open_issue(*report_of(f"test_maps[{size}]")) for size in range(3)]
    service.poll(queues=[FORGE_QUEUE])
    service.work([CPU_QUEUE])
    service.work([FORGE_QUEUE])
    assert "with the same cause" in repo.bot_comments(issues[1])[0]
    repo.close(issues[0])
    service.poll(queues=[FORGE_QUEUE])
    service.work()
    assert outcomes(service) == ["Its issue was closed.", "fixed", "duplicate"]
    [pull] = repo.pulls()
    assert [f"/issues/{issue})" in pull["body"] for issue in issues] == [False, True, True]


@pytest.mark.full
def test_a_ticket_that_another_causes_patch_happens_to_cure_joins_it(repo, in_process):
    service = in_process(repo)
    repo.push({"letters.py": "from collections import Sequence\n\nprint(Sequence)\n"})
    issues = [repo.open_issue(*report_of(f"test_script[{name}]")) for name in ("maps", "letters")]
    service.poll()
    [pull] = repo.pulls()
    assert outcomes(service) == ["fixed", "duplicate"]
    assert all(f"/issues/{issue})" in pull["body"] for issue in issues)


@pytest.mark.full
def test_a_dry_run_writes_nothing_and_its_tickets_are_taken_again_after_it(repo, in_process):
    service = in_process(repo, forge={"dry_run": True})
    issues = [repo.open_issue(*report_of(f"test_maps[{size}]")) for size in range(2)]
    service.poll()
    assert outcomes(service) == ["fixed", "duplicate"]
    assert (repo.pulls(), repo.comments, repo.head(f"repair-bot-bug{issues[0]}")) == ([], [], "")
    in_process(repo).poll()
    assert len(repo.pulls()) == 1


@pytest.mark.parametrize(
    ("tamper", "why"),
    [
        pytest.param(
            lambda p: p | {"tree": "0" * 40}, "tree that was proved", marks=pytest.mark.full
        ),
        (lambda patch: patch | {"changes": [{"path": ".github/ci.yml", "content": ""}]}, "policy"),
    ],
)
def test_a_runners_word_is_not_taken_for_a_patch(repo, in_process, tamper, why):
    service = in_process(repo)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    repair_but_do_not_publish(service)
    repair = service.jobs("repair")[-1]
    with service.store.transaction() as tx:
        tx.change(repair.id, result=repair.result | {"patch": tamper(repair.result["patch"])})
    service.work()
    assert why in repo.bot_comments(issue)[0]
    assert (repo.pulls(), repo.head(f"repair-bot-bug{issue}")) == ([], "")


def test_a_ticket_that_cannot_start_says_why_and_how_to_try_by_hand(repo, in_process):
    service = in_process(repo)
    title, body = report_of("test_maps[0]")
    issue = repo.open_issue(title, f"{body}\nTarget branch: release/9\n")
    service.poll()
    [comment] = repo.bot_comments(issue)
    assert "has no branch 'release/9'" in comment
    assert "repair-bot fix 'test_library.py::test_maps[0]'" in comment
