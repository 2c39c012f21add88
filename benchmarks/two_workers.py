"""The same real repairs through one worker and then through two, each with one slot.

Time runs from the first job's start to the last one's end. Exits with 1 if two workers are not 1.4
times as fast, or if any job does not end `fixed`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from harness import BOT, bot_variables, make_repo

from bot.local.checkout import Checkout
from bot.repair.local.job import checkout_job
from bot.settings.service import ServiceSettings
from workers.queue.job import LIVE, Job
from workers.queue.store import Store
from workers.queue.tables import jobs

TARGET = 1.4
CODE = """\
class Step:
    def __init_subclass__(cls):
        if "apply" in vars(cls):
            raise TypeError("override _apply, not apply")

    def apply(self, value):
        return self._apply(value)

    def _apply(self, value):
        raise NotImplementedError


class Add{n}(Step):
    def apply(self, value):
        return value + {n}
"""
TESTS = """\
from steps import Add{n}


def test_adds():
    assert Add{n}().apply(1) == {n} + 1


def test_adds_to_zero():
    assert Add{n}().apply(0) == {n}
"""


def broken_checkout(folder: Path, n: int) -> Checkout:
    make_repo(folder, {"steps.py": CODE.format(n=n), "test_steps.py": TESTS.format(n=n)})
    return Checkout.open(folder, sys.executable)


def start_worker(stack: ExitStack, home: Path) -> None:
    env = bot_variables(home, machine_slots="1", log_level="warning")
    command = [*BOT, "worker", "--slots", "1"]
    worker = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL))
    stack.callback(worker.terminate)


def wait_for_workers(store: Store, count: int) -> None:
    for _ in range(600):
        with store.reading() as reader:
            if len(reader.workers()) == count:
                return
        time.sleep(0.1)
    sys.exit("The workers did not start.")


def ended_jobs(store: Store) -> list[Job]:
    while True:
        time.sleep(1)
        with store.reading() as reader:
            if not reader.find(jobs.c.state.in_(LIVE)):
                return reader.find()


def seconds_with(workers: int, repairs: int) -> float:
    with ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="repair-bot-benchmark-"))
        )
        settings = ServiceSettings(home=home)
        store = stack.enter_context(closing(settings.open_store()))
        checkouts = [broken_checkout(home / f"repo-{n}", n) for n in range(repairs)]
        orders = [checkout_job(settings, c.ticket(["test_steps.py"], None), c) for c in checkouts]
        for _ in range(workers):
            start_worker(stack, home)
        wait_for_workers(store, workers)
        for order in orders:
            store.submit(order)
        done = ended_jobs(store)
    if unfixed := [
        f"{job.id}: {job.outcome or job.error}" for job in done if job.outcome != "fixed"
    ]:
        sys.exit(f"Not fixed: {', '.join(unfixed)}")
    return max(job.ended_at or 0 for job in done) - min(job.started_at or 0 for job in done)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repairs", type=int, default=20)
    repairs = parser.parse_args().repairs
    one, two = seconds_with(1, repairs), seconds_with(2, repairs)
    print(f"{repairs} repairs on {os.cpu_count()} cores")
    print(f"one worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times as fast")
    return int(one / two < TARGET)


if __name__ == "__main__":
    sys.exit(main())
