from bot.forge.events import ForgeEvent
from bot.forge_worker import features
from bot.service import inbox
from bot.service.feature import Feature
from tests.forges.bugs import FILES, report_of
from tests.forges.openapi import webhook_sample
from workers.queue.job import FORGE_QUEUE, NewJob


def test_what_happened_while_down_is_found_once(on_github, in_process):
    repo = on_github(FILES)
    service = in_process(repo)
    number = repo.open_pull("mine", {"README": "One\n"})["number"]
    repo.comment(number, "From before the bot came")["created_at"] = "2020-01-01T00:00:00Z"
    service.poll()
    first_head = repo.head("mine")

    heard = repo.comment(number, "A webhook brought this")
    payload = {"repository": {"full_name": repo.name}, "issue": repo.issues[number]}
    service.deliver(
        "issue_comment", webhook_sample("issue_comment", "created") | payload | {"comment": heard}
    )
    repo.comment(number, "This was missed")
    second_head = repo.push({"README": "Two\n"}, branch="mine")
    issue = repo.open_issue(*report_of("test_maps[0]"))
    for _ in "12":
        service.poll(queues=[FORGE_QUEUE])
    with service.store.reading() as reader:
        events = inbox.arrivals(reader, repo.name.lower(), number)
    assert [(event.commit or event.comment.body, event.caught_up) for event in events] == [
        (first_head, True),
        ("A webhook brought this", False),
        ("This was missed", True),
        (second_head, True),
    ]
    assert [job.request["issue"] for job in service.jobs()] == [issue]


def test_an_unreadable_issue_is_told_so(on_github, in_process):
    repo = on_github(FILES)
    service = in_process(repo)
    issue = repo.open_issue("", "")
    service.poll()
    [comment] = repo.bot_comments(issue)
    assert "no test" in comment


def test_a_hook_that_fails_holds_up_no_other_event(on_github, in_process, monkeypatch):
    def hook(_settings, tx, event):
        tx.submit(NewJob(kind="heard", title=str(event.number), queue="nowhere"))
        assert event.number != 1

    service = in_process(on_github(FILES))
    monkeypatch.setattr(features, "FEATURES", (Feature(hooks={"review": hook}),))
    with service.store.transaction() as tx:
        inbox.record(
            tx, {str(n): ForgeEvent(kind="review", repository="a/b", number=n) for n in (1, 2)}
        )
    service.work()
    assert [job.title for job in service.jobs("heard")] == ["2"]


def test_an_issue_that_could_not_be_read_is_read_at_the_next_look(on_github, in_process):
    repo = on_github(FILES)
    service = in_process(repo)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    repo.github.fail("issues/list-events", 403)
    service.poll(queues=[FORGE_QUEUE])
    assert service.jobs() == []
    service.poll(queues=[FORGE_QUEUE])
    assert [job.request["issue"] for job in service.jobs()] == [issue]


def test_a_last_word_that_ran_out_of_retries_is_sent_when_the_forge_is_back(on_github, in_process):
    repo = on_github(FILES)
    service = in_process(repo, max_retries=1)
    issue = repo.open_issue(*report_of("test_maps[0]"))
    service.poll(queues=[FORGE_QUEUE])
    with service.store.transaction() as tx:
        tx.cancel(service.jobs()[0].id, "It is not needed.")
    repo.github.fail("issues/list-comments", 429, headers={"Retry-After": 0}, times=4)
    service.work([FORGE_QUEUE])
    assert "cancelled" not in repo.bot_comments(issue)[0]
    service.poll(queues=[FORGE_QUEUE])
    assert "cancelled" in repo.bot_comments(issue)[0]
