"""The rules of the job store, on SQLite and on PostgreSQL."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixers.errors import BadInput
from tests.fixtures.store import drain, take
from workers.git import GitError
from workers.host import Host
from workers.queue.attempt import attempt
from workers.queue.beat import submit_periodic
from workers.queue.handler import Done, Retry, Wait
from workers.queue.job import NewJob, Priority
from workers.queue.options import QueueOptions
from workers.queue.reader import NoSuchJob

REPLY = NewJob(kind="reply")


def raising(error):
    def handler(work):
        raise error

    return handler


def kinds(store):
    with store.reading() as reader:
        return [job.kind for job in reader.find()]


def test_a_parent_is_handled_after_its_children_and_then_followed_up(each_store):
    parts = tuple(NewJob(kind="square", request={"n": n}) for n in (2, 3))
    parent = each_store.submit(NewJob(kind="sum", children=parts, then=NewJob(kind="reply")))
    assert parent.state == "running"

    handlers = {
        "square": lambda work: Done({"n": work.job.request["n"] ** 2}),
        "sum": lambda work: Done({"n": sum(child.result["n"] for child in work.children())}),
        "reply": lambda work: Done(work.followed().result),
    }
    done = drain(each_store, handlers)

    assert [job.kind for job in done] == ["square", "square", "sum", "reply"]
    assert done[-1].result == {"n": 13}


def test_a_key_admits_one_job_however_many_submit_at_once(each_store):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: each_store.submit(NewJob(kind="a", key="k")).id, range(8)))
    assert len(ids) == 1
    assert kinds(each_store) == ["a"]


def test_rival_workers_never_take_the_same_job(each_store):
    ids = [each_store.submit(NewJob(kind="a")).id for _ in range(6)]
    with ThreadPoolExecutor(8) as pool:
        taken = [job.id for job in pool.map(lambda _: take(each_store), range(12)) if job]
    assert sorted(taken) == ids


def test_jobs_start_by_priority_then_age_and_never_before_their_delay(each_store):
    for kind, priority in [
        ("sweep", Priority.SWEEP),
        ("old", 0),
        ("new", 0),
        ("hot", Priority.HIGH),
    ]:
        each_store.submit(NewJob(kind=kind, priority=priority))
    each_store.submit(NewJob(kind="later", priority=Priority.HIGH, delay=600))
    assert [job.kind for job in iter(lambda: take(each_store), None)] == [
        "hot",
        "old",
        "new",
        "sweep",
    ]


def test_the_broker_hears_of_a_job_only_once_it_is_committed(store):
    heard = []
    store.ring = lambda id, queue: heard.append((store.job(id).kind, queue))
    with pytest.raises(KeyError), store.transaction() as tx:
        tx.submit(NewJob(kind="lost"))
        raise KeyError
    store.submit(NewJob(kind="kept", queue="cpu"))
    assert heard == [("kept", "cpu")]


def test_a_handlers_rows_and_follow_ups_commit_with_its_end_or_not_at_all(each_store):
    def write(tx):
        tx.submit(NewJob(kind="row"))
        raise KeyError

    each_store.submit(NewJob(kind="a"))
    [job] = drain(each_store, {"a": lambda work: Done({}, then=(REPLY,), write=write)})
    assert (job.state, job.result) == ("failed", None)
    assert kinds(each_store) == ["a"]


def test_the_answer_of_a_worker_that_lost_the_job_is_dropped(each_store):
    each_store.submit(NewJob(kind="a", then=REPLY))
    stale = take(each_store)
    with each_store.transaction() as tx:
        tx.enqueue(stale, "Lease lost.")
    fresh = take(each_store)

    attempt(stale, each_store, {"a": lambda work: Done(outcome="stale")}, Host())
    attempt(stale, each_store, {"a": lambda work: work.note("search", "stale")}, Host())
    attempt(fresh, each_store, {"a": lambda work: Done(outcome="fresh")}, Host())

    assert each_store.job(fresh.id).outcome == "fresh"
    assert kinds(each_store) == ["a", "reply"]
    with each_store.reading() as reader:
        assert "stale" not in [event.text for event in reader.events(fresh.id)]


def test_text_that_databases_refuse_is_stored(each_store):
    odd = "nul \0, half \ud800, '; DROP TABLE jobs; --"

    def handler(work):
        work.host.announce("run", odd)
        return Done({"output": odd})

    each_store.submit(NewJob(kind="a", title="nul \0", request={"text": "nul \0"}))
    [job] = drain(each_store, {"a": handler})
    assert (job.title, job.request) == ("nul \ufffd", {"text": "nul \0"})
    assert job.result == {"output": odd}


def test_the_journal_outlives_an_attempt_but_not_the_job(each_store):
    seen = []

    def handler(work):
        seen.append(work.host.journal.get("run" * 5000))
        work.host.journal.put("run" * 5000, "finished")
        if len(seen) == 1:
            raise Retry("again", delay=0)
        return Done()

    job = each_store.submit(NewJob(kind="a"))
    drain(each_store, {"a": handler})
    with each_store.transaction() as tx:
        tx.retry(job.id, "Retried.")
    drain(each_store, {"a": handler})
    assert seen == [None, "finished", None]


def test_bad_input_fails_a_job_with_its_message_and_the_follow_up_reads_it(store):
    store.submit(NewJob(kind="a", then=REPLY))
    handlers = {
        "a": raising(BadInput("There is no such test.")),
        "reply": lambda work: Done({"said": work.followed().error}),
    }
    failed, reply = drain(store, handlers)
    assert (failed.state, failed.outcome) == ("failed", None)
    assert reply.result == {"said": "There is no such test."}


def test_a_crash_fails_a_job_without_quoting_the_message(store):
    store.submit(NewJob(kind="a"))
    [job] = drain(store, {"a": raising(ValueError("hunter2"))})
    assert job.state == "failed"
    assert "ValueError" in job.error and "hunter2" not in job.error


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)),
        GitError("fatal: unable to write loose object file: No space left on device"),
    ],
)
def test_a_full_disk_is_retried_later(store, error):
    store.submit(NewJob(kind="a"))
    [job] = drain(store, {"a": raising(error)})
    assert (job.state, job.retries) == ("queued", 1)
    assert "disk is full" in job.news


def test_retries_end(store):
    store.submit(NewJob(kind="a"))
    tries = drain(store, {"a": raising(Retry("the forge is down.", delay=0))})
    assert len(tries) == store.options.max_retries + 1
    assert tries[-1].error == "Gave up after 20 retries: the forge is down."


def test_a_kind_that_this_release_lacks_waits_for_a_worker_that_knows_it(store):
    store.submit(NewJob(kind="future"))
    [job] = drain(store, {})
    assert job.state == "queued"
    assert "Upgrade" in job.news


def test_a_waiting_job_goes_on_when_its_children_have_ended_in_any_way(each_store):
    def parent(work):
        if not work.children():
            return Wait((NewJob(kind="good"), NewJob(kind="bad")))
        return Done({"states": [child.state for child in work.children()]})

    each_store.submit(NewJob(kind="parent"))
    handlers = {"parent": parent, "good": lambda work: Done(), "bad": raising(BadInput("No."))}
    done = drain(each_store, handlers)
    assert [job.kind for job in done] == ["parent", "good", "bad", "parent"]
    assert done[-1].result == {"states": ["done", "failed"]}


def test_a_child_that_fails_at_birth_does_not_wake_its_parent_early(store):
    doomed = NewJob(kind="a", queue="H100", gpus=1, without_runner="fail")
    parent = store.submit(NewJob(kind="parent", children=(doomed, NewJob(kind="b", delay=600))))
    assert (parent.state, take(store)) == ("running", None)
    assert store.submit(NewJob(kind="parent", children=(doomed,))).state == "queued"


def test_a_wake_that_comes_while_the_handler_runs_is_not_lost(store):
    turns = []

    def handler(work):
        turns.append(work.job.id)
        if len(turns) == 1:
            with store.transaction() as tx:
                tx.wake(work.job.id)
        return Wait()

    store.submit(NewJob(kind="a"))
    assert drain(store, {"a": handler})[-1].state == "running"
    assert len(turns) == 2


def test_cancelling_reaches_children_and_is_followed_up_once(each_store):
    job = each_store.submit(NewJob(kind="a", children=(NewJob(kind="b"),) * 2, then=REPLY))
    take(each_store)
    with each_store.transaction() as tx:
        assert tx.cancel(job.id, "Killed.")
        assert not tx.cancel(job.id, "Killed.")
        assert [found.state for found in tx.find()] == [*["cancelled"] * 3, "queued"]


def test_a_retry_resumes_a_job_that_broke_off_and_redoes_one_that_was_done(each_store):
    job = each_store.submit(NewJob(kind="a", children=(NewJob(kind="good"), NewJob(kind="bad"))))
    handlers = dict.fromkeys(("a", "good", "bad"), lambda work: Done(outcome="fixed"))
    drain(each_store, handlers | dict.fromkeys(("a", "bad"), raising(BadInput("No."))))
    with each_store.transaction() as tx:
        tx.retry(job.id, "Retried.")
        assert tx.job(job.id).error is None
        with pytest.raises(BadInput, match="still running"):
            tx.retry(job.id, "Retried.")
    assert [found.kind for found in drain(each_store, handlers)] == ["bad", "a"]
    with each_store.transaction() as tx:
        tx.retry(job.id, "Retried.")
    assert [found.kind for found in drain(each_store, handlers)] == ["good", "bad", "a"]


def test_an_answer_that_the_store_keeps_refusing_is_retried_as_a_whole(store):
    store.options = QueueOptions(lease_seconds=1e-6)
    store.submit(NewJob(kind="a"))
    done = Done(write=lambda tx: tx.db.exec_driver_sql("SELECT * FROM missing"))
    [job] = drain(store, {"a": lambda work: done})
    assert (job.state, job.retries) == ("queued", 1)


def test_a_period_gets_one_job_and_none_while_the_last_is_live(store):
    submit_periodic(store, "poll", 1e9)
    submit_periodic(store, "poll", 1e-6)
    drain(store, {"poll": lambda work: Done()})
    submit_periodic(store, "poll", 1e9)
    assert kinds(store) == ["poll"]
    submit_periodic(store, "poll", 1e-6)
    assert kinds(store) == ["poll", "poll"]


@pytest.mark.parametrize("number", [7, -1, 10**30])
def test_an_unknown_job_is_bad_input(each_store, number):
    with pytest.raises(NoSuchJob):
        each_store.job(number)
