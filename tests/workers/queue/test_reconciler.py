"""What time does to jobs. A transaction's clock is moved on, so that nothing here sleeps."""

import pytest

from tests.fixtures.store import drain, take
from workers.queue import leases
from workers.queue.handler import Done, Wait
from workers.queue.job import NewJob, Worker
from workers.queue.options import HOUR, QueueOptions
from workers.queue.reconciler import prune, reconcile

REPLY = NewJob(kind="reply", queue="replies")


def after(store, seconds, step=reconcile):
    with store.transaction() as tx:
        tx.now += seconds
        step(tx)


def replies(store):
    with store.reading() as reader:
        return [job.after_id for job in reader.find() if job.kind == "reply"]


def join(store, **queues):
    worker = Worker(name="+".join(queues), queues=queues, slots=1)
    after(store, 0, lambda tx: leases.check_in(tx, worker))


def test_a_job_is_set_aside_when_its_third_worker_dies(each_store):
    job = each_store.submit(NewJob(kind="a", then=REPLY))
    each_store.options = QueueOptions(lease_seconds=1e-6)
    states = []
    while take(each_store):
        after(each_store, 0)
        states.append(each_store.job(job.id).state)
    assert states == ["queued", "queued", "failed"]
    assert "its worker died 3 times" in each_store.job(job.id).error
    assert replies(each_store) == [job.id]


def test_renewals_keep_a_lease_and_count_gpu_time(each_store):
    each_store.submit(NewJob(kind="a", queue="H100", gpus=2))
    job = take(each_store, {"H100": 8})
    after(each_store, 100, lambda tx: leases.renew(tx, job))
    after(each_store, 110)
    assert each_store.job(job.id).state == "running"
    assert each_store.job(job.id).gpu_seconds == pytest.approx(200, abs=20)


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (lambda store: None, "No worker of the forge queue took it within 1:00:00"),
        (take, "it ran for more than 0:30:00"),
        (lambda store: drain(store, {"a": lambda work: Wait()}), "did not happen within 1:00:00"),
    ],
    ids=["queued", "running", "waiting"],
)
def test_every_state_has_a_deadline_that_ends_in_a_follow_up(each_store, start, words):
    each_store.options = QueueOptions(lease_seconds=9 * HOUR)
    job = each_store.submit(NewJob(kind="a", wait_seconds=HOUR, run_seconds=HOUR / 2, then=REPLY))
    start(each_store)
    after(each_store, HOUR / 3)
    assert replies(each_store) == []
    after(each_store, 2 * HOUR)
    assert words in each_store.job(job.id).error
    assert replies(each_store) == [job.id]


def test_a_timed_wait_ends(store):
    job = store.submit(NewJob(kind="a"))
    drain(store, {"a": lambda work: Wait(seconds=600)})
    after(store, 300)
    assert store.job(job.id).state == "running"
    after(store, 601)
    assert store.job(job.id).state == "queued"


def test_with_no_runner_of_its_type_a_job_says_so_at_once_and_waits(each_store):
    join(each_store, cpu=0, H100=2)
    job = each_store.submit(NewJob(kind="a", queue="H100", gpus=4, on_news=REPLY))
    assert job.news == "No runner with 4 x H100 is alive, so the job waits for one."
    after(each_store, 1)
    assert replies(each_store) == [job.id]
    assert take(each_store, {"cpu": 0, "H100": 2}) is None
    assert take(each_store, {"H100": 4}).id == job.id


def test_a_job_says_so_when_its_last_runner_dies(each_store):
    join(each_store, H100=1)
    job = each_store.submit(NewJob(kind="a", queue="H100", gpus=1))
    assert job.news is None
    after(each_store, 60)
    assert "No runner with H100" in each_store.job(job.id).news


@pytest.mark.parametrize(("queues", "chosen"), [({}, ("cpu", 0)), ({"A100": 1}, ("A100", 1))])
def test_by_setting_a_job_runs_elsewhere_and_prefers_another_gpu(store, queues, chosen):
    store.options = QueueOptions(run_elsewhere=True)
    job = store.submit(NewJob(kind="a", queue="H100", gpus=1))
    insists = store.submit(NewJob(kind="a", queue="H100", gpus=1, without_runner="wait"))
    join(store, forge=0)
    join(store, cpu=0, **queues)
    after(store, 1)
    moved = store.job(job.id)
    assert (moved.queue, moved.gpus) == chosen
    assert moved.news == f"No runner with H100 is alive, so the job runs on {chosen[0]}."
    assert store.job(insists.id).queue == "H100"


def test_pruning_drops_old_logs_and_routine_jobs_but_keeps_history(each_store):
    routine = each_store.submit(NewJob(kind="a"))
    asked = each_store.submit(NewJob(kind="a", asked=True, children=(NewJob(kind="a"),)))
    drain(each_store, {"a": lambda work: Done(outcome="fixed")})
    live = each_store.submit(NewJob(kind="a"))

    after(each_store, 29 * 24 * HOUR, prune)
    assert each_store.job(routine.id)
    after(each_store, 31 * 24 * HOUR, prune)

    with each_store.reading() as reader:
        assert [job.id for job in reader.find()] == [asked.id, asked.id + 1, live.id]
        assert reader.events(asked.id) == []
        assert reader.events(live.id) != []
