"""Who is obeyed, and on which commit."""

from tests.bot.commands.talk import NO_RUNNER
from tests.forges.hosted import BOT, STRANGER
from workers.queue.job import Priority

SKIP = '/bot skip --comment "Only the notes"'


def test_strangers_bots_quotes_and_edits_are_not_obeyed(talk_on):
    talk = talk_on()
    talk.repo.writers.add("ci[bot]")
    assert talk.say(SKIP, STRANGER) == []
    assert talk.say(SKIP, "ci[bot]") == []
    assert talk.send(talk.write(SKIP, BOT)) == []
    assert talk.say(f"> {SKIP}\n\nPlease do not.") == []
    assert talk.send(talk.write(SKIP, updated_at="2999-01-01T00:00:00Z")) == []
    assert talk.state() is None
    assert len(talk.say(SKIP)) == 2
    assert talk.state() == "success"


def test_a_push_that_races_a_command_is_never_run(talk_on):
    talk = talk_on()
    for order in ("push first", "comment first", "push lost"):
        comment = talk.write("/bot run")
        pushed = talk.push({"shop.py": f"# {order}"}, STRANGER, announced=order == "push first")
        if order == "comment first":
            talk.notify(comment)
            talk.announce(pushed, STRANGER)
        (refusal,) = talk.send(comment)
        assert f"The head is now {pushed[:12]}, and it may have been pushed after" in refusal
    assert talk.test_jobs() == []
    assert talk.repo.statuses == []

    (started,) = talk.say("/bot run", seconds_later=5, queues=NO_RUNNER)
    assert f"`run` at {pushed[:12]} triggered" in started
    talk.push({"shop.py": "# later"}, STRANGER)
    talk.service.work(NO_RUNNER)
    (job,) = talk.test_jobs()
    assert (job.request["commit"], job.request["project"]["untrusted"]) == (pushed, True)


def test_a_command_that_is_delivered_twice_or_found_again_is_obeyed_once(talk_on):
    talk = talk_on()
    talk.service.poll()
    comment = talk.write("/bot run")
    talk.repo.github.fail("issues/create-comment", 502, after_work=True)
    talk.send(comment, queues=NO_RUNNER)
    talk.service.hurry()
    talk.send(comment, queues=NO_RUNNER)
    talk.service.poll(queues=NO_RUNNER)
    assert (len(talk.replies()), len(talk.test_jobs())) == (1, 1)


def test_a_late_run_does_not_undo_the_kill_that_followed_it(talk_on):
    talk = talk_on()
    late = talk.write("/bot run")
    talk.say("/bot kill", seconds_later=5)
    assert "arrived after a newer `kill`" in talk.send(late)[0]
    assert talk.test_jobs() == []


def test_the_prefix_and_the_limits_come_from_the_base(talk_on):
    settings = """
[commands]
prefix = "/repair"
post_merge_label = "Approved"
high_priority_people = ["@Lead"]
[stages.named.nightly]
tests = ["test_shop.py"]
post_merge = true
"""
    talk = talk_on(settings, change={".repair-bot.toml": ""})
    talk.repo.writers.add("lead")
    assert talk.say("/bot help") == []
    assert "Did you mean status?" in (text := talk.say("/repair staus")[0])
    assert "| `/repair run` |" in text
    for flags in ("--post-merge", "--stage-list nightly", "--extra-stage n*"):
        assert "needs the label `Approved`" in talk.say(f"/repair run {flags}")[0]
    talk.repo.api_pulls_get(None, {}, talk.number)["labels"] = [{"name": "approved"}]
    hurried = "/repair run --post-merge --high-priority"
    assert "needs a command from one of Lead" in talk.say(hurried)[0]
    assert "triggered" in talk.say(hurried, "lead", 5, queues=NO_RUNNER)[0]
    assert [job.priority for job in talk.test_jobs()] == [Priority.HIGH]


def test_a_command_out_of_place_or_under_broken_settings_gets_the_cause(talk_on):
    talk = talk_on()
    talk.repo.close(talk.number)
    assert "only on an open pull request" in talk.say("/bot run")[0]
    talk.number = talk.repo.open_issue("A question", "", labelled=False)
    assert "only on a pull request" in talk.say("/bot run")[0]
    talk.repo.push({".repair-bot.toml": "[command]"})
    assert "Did you mean commands?" in talk.say("/bot help")[0]
