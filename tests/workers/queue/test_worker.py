"""Real Celery workers under faults: on files and SQLite, and on Redis and PostgreSQL."""

import json
import signal
from pathlib import Path

import psutil
import pytest

from bot.settings.service import load_settings
from tests.waiting import wait_for
from workers.queue.database import STORE_ERRORS
from workers.queue.job import NewJob

BOTH = pytest.mark.parametrize("site", ["files", "cluster"], indirect=True)
CLUSTER = pytest.mark.parametrize("site", ["cluster"], indirect=True)


class Site:
    def __init__(self, spawn, folder):
        self.spawn = spawn
        self.store = load_settings().open_store()
        self.release = folder / "release"

    def worker(self, slots=1):
        return self.spawn("tests.workers.queue.toy_worker", slots)

    def ready_worker(self):
        worker = self.worker()
        wait_for(lambda: "worker ready" in worker.log.read_text())
        return worker

    def submit(self, kind, **fields):
        return self.store.submit(NewJob(kind=kind, request={"until": str(self.release)}, **fields))

    def read(self, question):
        with self.store.reading() as reader:
            return question(reader)

    def held(self, job, times=1):
        """Once a worker has started the job `times` times: its child and its scratch folder."""

        def notes(reader):
            return [event.text for event in reader.events(job.id) if event.stage == "held"]

        pid, scratch = wait_for(lambda: self.read(notes)[times - 1 :])[0].split(" ", 1)
        return psutil.Process(int(pid)), Path(scratch)

    def ended(self, job):
        wait_for(lambda: self.store.job(job.id).ended_at)
        return self.store.job(job.id)


@pytest.fixture
def site(request, spawn, tmp_path, monkeypatch):
    if getattr(request, "param", None) == "cluster":
        postgres, redis = map(request.getfixturevalue, ("postgres", "redis"))
        monkeypatch.setenv("REPAIR_BOT_DATABASE_URL", postgres.new_database())
        monkeypatch.setenv("REPAIR_BOT_BROKER_URL", redis.url)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    site = Site(spawn, tmp_path)
    yield site
    site.store.close()


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_LEASE_SECONDS", "2")


@BOTH
@pytest.mark.full
def test_each_job_runs_once_though_messages_come_twice_or_never(site):
    worker = site.worker(slots=2)
    doubled = site.submit("quick")
    site.store.ring(doubled.id, "forge")
    site.ended(doubled)
    site.store.ring = lambda *message: None
    lost = site.submit("quick", delay=0.5)

    assert site.ended(lost).state == "done"
    worker.terminate()
    assert worker.wait() == 0
    lines = [json.loads(line) for line in worker.log.read_text().splitlines() if "{" in line]
    assert [line["job"] for line in lines if line["event"] == "job started"] == [
        doubled.id,
        lost.id,
    ]
    assert {line["level"] for line in lines} == {"info"}


@BOTH
@pytest.mark.full
def test_two_workers_share_the_jobs(site):
    jobs = [site.submit("hold"), site.submit("hold")]
    workers = [site.worker(), site.worker()]
    for job in jobs:
        site.held(job)
    site.release.touch()
    assert {site.ended(job).result["pid"] for job in jobs} == {worker.pid for worker in workers}


@BOTH
def test_a_killed_workers_job_is_redone_and_its_scratch_removed(site, short_lease):
    job, first = site.submit("hold"), site.worker()
    _, scratch = site.held(job)
    first.kill()
    first.wait()
    assert scratch.exists()

    second = site.worker()
    _, live_scratch = site.held(job, times=2)
    wait_for(lambda: not scratch.parent.exists())
    assert live_scratch.exists()
    site.release.touch()
    assert site.ended(job).result == {"pid": second.pid}


@pytest.mark.full
def test_a_job_that_kills_three_workers_is_set_aside(site, short_lease):
    job = site.submit("fatal", then=NewJob(kind="quick"))
    for _ in range(3):
        assert site.worker().wait() == -signal.SIGKILL
    site.worker()
    assert site.ended(job).error.startswith("Set aside: its worker died 3 times")
    assert site.ended(site.store.job(job.id + 1)).state == "done"


@pytest.mark.parametrize(
    ("site", "slots", "how"),
    [("files", 1, signal.SIGINT), ("files", 2, signal.SIGTERM), ("cluster", 1, signal.SIGTERM)],
    indirect=["site"],
)
def test_a_stopped_worker_hands_its_jobs_back_and_leaves_nothing(site, slots, how):
    jobs, worker = [site.submit("hold") for _ in range(slots)], site.worker(slots)
    held = [site.held(job) for job in jobs]
    worker.send_signal(how)
    worker.wait()

    assert site.read(lambda r: {(job.state, job.kills) for job in r.find()}) == {("queued", 0)}
    assert not any(child.is_running() or scratch.parent.exists() for child, scratch in held)
    assert site.read(lambda reader: reader.workers()) == []
    assert "Traceback" not in worker.log.read_text()


def test_cancelling_stops_the_work_and_frees_the_worker(site):
    job, following = site.submit("hold"), site.submit("quick")
    site.worker()
    child, _ = site.held(job)
    with site.store.transaction() as tx:
        tx.cancel(job.id, "Killed.")
    assert site.ended(following).state == "done"
    assert not child.is_running()
    assert site.store.job(job.id).state == "cancelled"


@CLUSTER
@pytest.mark.full
def test_a_worker_frozen_past_its_lease_gives_the_job_up_on_waking(site, short_lease):
    job, frozen = site.submit("hold"), site.worker()
    child, _ = site.held(job)
    with site.store.transaction():  # So that it is not frozen while it holds the store's lock.
        frozen.send_signal(signal.SIGSTOP)
    heir = site.worker()
    site.held(job, times=2)
    frozen.send_signal(signal.SIGCONT)

    wait_for(lambda: not child.is_running())
    site.release.touch()
    assert site.ended(job).result == {"pid": heir.pid}


@CLUSTER
@pytest.mark.full
def test_jobs_outlast_an_empty_restart_of_redis(site, redis):
    site.ready_worker()
    site.ended(site.submit("quick"))
    redis.stop()
    job = site.submit("quick")
    redis.start()
    assert site.ended(job).state == "done"


@CLUSTER
@pytest.mark.full
def test_a_worker_whose_job_ends_while_redis_is_down_takes_the_next(site, redis):
    job, worker = site.submit("hold"), site.worker()
    site.held(job)
    redis.stop()
    site.release.touch()
    wait_for(lambda: "job left" in worker.log.read_text())
    # It rings for this one only once it is idle, and so has tried to acknowledge the first.
    following = site.submit("quick", delay=2)
    wait_for(lambda: "out of reach" in worker.log.read_text())
    redis.start()
    assert site.ended(following).state == "done"


@CLUSTER
@pytest.mark.full
def test_work_that_ends_while_postgresql_is_down_is_kept(site, postgres):
    job, worker = site.submit("hold"), site.worker()
    site.held(job)
    postgres.stop()
    try:
        with pytest.raises(STORE_ERRORS):
            site.store.job(job.id)
        site.release.touch()
        wait_for(lambda: "cannot record" in worker.log.read_text())
    finally:
        postgres.start()
    done = site.ended(job)
    assert (done.state, done.retries, done.kills) == ("done", 0, 0)


def test_beat_queues_periodic_jobs(site):
    beat = site.worker("beat")
    site.worker()
    wait_for(lambda: site.read(lambda r: sum(job.state == "done" for job in r.find())) >= 2)
    beat.terminate()
    assert beat.wait() == 0
