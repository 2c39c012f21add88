"""What befalls a worker is not held against its job."""

import shutil
import threading
import time

import pytest
from sqlalchemy.exc import OperationalError

from fixers.errors import BadInput
from tests.fixtures.store import drain, take
from tests.waiting import wait_for
from workers.git import GitError, Repository
from workers.host import Cancelled, Host
from workers.queue import leases
from workers.queue.attempt import attempt
from workers.queue.beat import submit_periodic
from workers.queue.handler import Done, Retry, Wait, Work
from workers.queue.job import FORGE_QUEUE, NewJob, Worker
from workers.queue.loop import WorkerLoop
from workers.queue.options import QueueOptions
from workers.queue.scratch import own_scratch
from workers.queue.transaction import Transaction
from workers.runner.checkout.mirror import mirror
from workers.runner.options import MachineOptions


def failing_once(monkeypatch, owner, name):
    """Makes a function meet one error of the store. The list then holds the time of that."""
    real, outage = getattr(owner, name), []

    def shaky(*args):
        if not outage:
            outage.append(time.time())
            raise OperationalError("INSERT", None, Exception("database or disk is full"))
        return real(*args)

    monkeypatch.setattr(owner, name, shaky)
    return outage


def test_a_repository_that_cannot_be_fetched_for_now_is_retried(store, on_github, tmp_path):
    repo = on_github({"README": "Hello\n"})
    repo.github.fail("refs", 503)

    def fetch(work):
        with mirror(repo.clone_url, MachineOptions(cache=tmp_path)):
            return Done()

    store.submit(NewJob(kind="a"))
    [job] = drain(store, {"a": fetch})
    assert (job.state, job.retries) == ("queued", 1)
    assert "cannot be fetched" in job.news


@pytest.mark.parametrize(("free", "state"), [(0, "queued"), (2**30, "failed")])
def test_an_error_that_names_no_cause_is_retried_on_a_full_disk(store, monkeypatch, free, state):
    usage = shutil.disk_usage("/")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage)

    def handler(work):
        raise GitError("error: failed to write new configuration file config.lock")

    store.submit(NewJob(kind="a"))
    assert drain(store, {"a": handler})[0].state == state


@pytest.mark.parametrize(("failures", "state"), [(1, "done"), (1000, "queued")])
def test_a_repair_never_sees_the_stores_own_errors(store, monkeypatch, failures, state):
    store.options = QueueOptions(lease_seconds=0.2)
    left, transaction = [None] * failures, Work.transaction

    def shaky(work):
        if left:
            raise OperationalError("INSERT", left.pop(), Exception("the server is shutting down"))
        return transaction(work)

    def handler(work):
        try:
            work.host.journal.put("run", "finished")
        except OperationalError:
            return Done(outcome="the fixer crashed")
        return Done()

    monkeypatch.setattr(Work, "transaction", shaky)
    store.submit(NewJob(kind="a"))
    [job] = drain(store, {"a": handler})
    assert (job.state, job.outcome) == (state, None)


@pytest.mark.parametrize("killed", ["git", "test"])
def test_what_the_stop_signal_killed_is_neither_a_crash_nor_a_result(store, killed):
    def handler(work):
        loop.stop()
        if killed == "git":
            raise GitError("")
        with pytest.raises(Cancelled):
            work.host.journal.put("run", "died of SIGTERM")
        return Done(outcome="failure")

    loop = WorkerLoop(
        Worker(name="w", queues={FORGE_QUEUE: 0}, slots=1), store, {"a": handler}, Host()
    )
    job = store.submit(NewJob(kind="a"))
    loop.work(job.id)
    job = store.job(job.id)
    assert (job.state, job.outcome, job.retries) == ("queued", None, 0)


def test_a_child_that_dies_just_before_the_worker_notices_the_signal_fails_no_job(store):
    def handler(work):
        threading.Timer(0.05, loop.stop).start()
        raise BadInput("python does not run.")

    loop = WorkerLoop(
        Worker(name="w", queues={FORGE_QUEUE: 0}, slots=1), store, {"a": handler}, Host()
    )
    job = store.submit(NewJob(kind="a"))
    loop.work(job.id)
    assert store.job(job.id).state == "queued"


def test_a_killed_git_is_retried_and_not_taken_for_a_missing_file(store, tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nkill -9 $$\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def handler(work):
        return Done(outcome=str(Repository(tmp_path).read("HEAD", "waives.txt")))

    store.submit(NewJob(kind="a"))
    [job] = drain(store, {"a": handler})
    assert (job.state, job.retries) == ("queued", 1)
    assert "git was killed by signal 9" in job.news


def test_retries_do_not_add_up_over_a_long_wait(store):
    store.options = QueueOptions(max_retries=1)
    job = store.submit(NewJob(kind="a"))

    def hiccup(work):
        raise Retry("the forge is down.", delay=0)

    for _ in range(3):
        for handler in (hiccup, lambda work: Wait(seconds=60)):
            attempt(take(store), store, {"a": handler}, Host())
        with store.transaction() as tx:
            tx.wake(job.id)
    assert store.job(job.id).state == "queued"


def test_after_an_outage_of_the_store_other_workers_get_a_lease_to_report_back(store, monkeypatch):
    store.options = QueueOptions(lease_seconds=0.4)
    with WorkerLoop(Worker(name="w", queues={}, slots=1), store, {}, Host()):
        outage = failing_once(monkeypatch, leases, "check_in")
        wait_for(lambda: outage)
        with store.transaction() as tx:
            job = tx.submit(NewJob(kind="a"))
            tx.change(job.id, state="running", lease_until=0)
        wait_for(lambda: store.job(job.id).kills)
    with store.reading() as reader:
        assert reader.events(job.id)[-1].at - outage[0] >= 0.4


def test_a_worker_that_starts_while_the_store_is_full_checks_in_later(store, monkeypatch):
    store.options = QueueOptions(lease_seconds=1)
    failing_once(monkeypatch, leases, "check_in")
    with WorkerLoop(Worker(name="w", queues={}, slots=1), store, {}, Host()):

        def checked_in():
            with store.reading() as reader:
                return reader.workers()

        assert wait_for(checked_in)[0].name == "w"


def test_a_tick_that_finds_the_store_down_is_left_to_the_next(store, monkeypatch):
    failing_once(monkeypatch, Transaction, "submit")
    for _ in range(2):
        submit_periodic(store, "poll", 1e9)
    assert take(store).kind == "poll"


def test_a_worker_that_cannot_use_its_tmpdir_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(BadInput, match="Set TMPDIR"), own_scratch():
        pass
