"""Sends the example's tickets to a real Celery worker, and prints what comes of each."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from repository import build

from bot.local.terminal import print_diff, print_markdown, print_table
from bot.settings.service import load_settings
from workers.queue.job import LIVE, Job
from workers.runner.gpus import discover
from workers.runner.options import MachineOptions

HERE = Path(__file__).resolve().parent
COMMAND = Path(sys.executable).with_name("repair-bot")
PATIENCE_SECONDS = 900
EXPECTED_FIXERS = {
    "guard.log": "subclass-guard",
    "assertion.md": "assertion",
    "dead-check.json": "dead-check",
    "tree-mask.md": "tree-mask",
    "regression.xml": "revert",
    "drift.txt": "moved-name",
    "interface-drift.md": "interface-drift",
    "small-bug.md": "small-bug",
    "trap.md": None,
}


class Row(NamedTuple):
    ticket: str
    outcome: str
    by: str
    verdict: str
    is_expected: bool


def main(folder: Path) -> int:
    prepare(folder)
    repo = build(folder / "treedraft")
    place = ("--repo", str(repo), "--python", sys.executable)
    gpu = [word for found in discover(MachineOptions())[:1] for word in ("--gpu", found.type)]
    print(f"Repairing {repo} on {gpu[-1] if gpu else 'the CPU'}.")
    with running_worker(folder / "worker.log") as worker:
        jobs = {
            name: repair_bot("submit", "--ticket", str(HERE / "tickets" / name), *place, *gpu)["id"]
            for name in EXPECTED_FIXERS
        }
        rows = [show_repair(name, finished(job, worker)) for name, job in jobs.items()]
    rows.append(show_sweep(repair_bot("waivers", "clean", *place, *gpu)))
    print(f"\n{' All together ':-^80}\n")
    print_table(
        ("Ticket", "Outcome", "By", "Verdict", ""),
        [(*row[:-1], "" if row.is_expected else "NOT AS EXPECTED") for row in rows],
    )
    home, command = shlex.quote(os.environ["REPAIR_BOT_HOME"]), shlex.quote(str(COMMAND))
    print(f"\nThe branches: git -C {shlex.quote(str(repo))} branch")
    print(f"The dashboard, at http://127.0.0.1:8000: REPAIR_BOT_HOME={home} {command} serve")
    return 0 if all(row.is_expected for row in rows) else 1


def prepare(folder: Path) -> None:
    """Start afresh, and away from any service that the user has set up."""
    for name in ("treedraft", "home"):
        shutil.rmtree(folder / name, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name in [name for name in os.environ if name.startswith("REPAIR_BOT_")]:
        del os.environ[name]
    os.environ["REPAIR_BOT_HOME"] = str(folder / "home")


def repair_bot(*arguments: str) -> dict:
    done = subprocess.run([COMMAND, *arguments, "--json"], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"repair-bot {shlex.join(arguments)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


@contextmanager
def running_worker(log: Path) -> Iterator[subprocess.Popen]:
    with (
        log.open("w") as file,
        subprocess.Popen([COMMAND, "worker"], stdout=file, stderr=file) as worker,
    ):
        print(f"Started a Celery worker, which logs to {log}.\n", flush=True)
        try:
            yield worker
        finally:
            worker.terminate()


def finished(job_id: int, worker: subprocess.Popen) -> Job:
    store, deadline = load_settings().open_store(), time.monotonic() + PATIENCE_SECONDS
    while worker.poll() is None and time.monotonic() < deadline:
        with store.reading() as reader:
            if (job := reader.job(job_id)).state not in LIVE:
                return job
        time.sleep(0.2)
    sys.exit(f"Job {job_id} did not end: see the worker's log.")


def show_repair(ticket: str, job: Job) -> Row:
    if job.result is None:
        print(f"{ticket}: {job.error}")
        return Row(ticket, job.state, "", "", False)
    result, fixer = job.result, EXPECTED_FIXERS[ticket]
    show(f"{ticket}, job {job.id}", result)
    expected = ("fixed", [fixer]) if fixer else ("no_fix", [])
    is_expected = (result["outcome"], result["fixers"]) == expected
    return Row(ticket, job.outcome, ", ".join(result["fixers"]), result["verdict"], is_expected)


def show_sweep(result: dict) -> Row:
    show("The waiver sweep", result)
    outcome = f"{len(result['removed'])} removed, {len(result['kept'])} kept"
    is_expected = "1001" in {waiver["bug"] for waiver in result["removed"]}
    is_expected &= {"1012", "1017"} <= {waiver["bug"] for waiver in result["kept"]}
    return Row("waives.txt", outcome, "waivers clean", "", is_expected)


def show(source: str, result: dict) -> None:
    print(f"\n{f' {source} ':-^80}\n")
    print_markdown(result["body"], result["title"] if result["branch"] else "")
    if result.get("diff"):
        print_diff(result["diff"])
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE.parent / ".demo"))
