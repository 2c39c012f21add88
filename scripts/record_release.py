"""Records what this checkout makes public: `python -m scripts.record_release FOLDER`.

The contract tests hold later code to the record. See docs/public-interface.md.
"""

import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import bot
from bot.repair.local.job import FIX, handle_fix
from bot.waivers.service.orders import sweep_job
from tests.contracts import python_names
from tests.contracts.answers import FILES, LOG, command_facts, run
from tests.contracts.service_day import HOSTED, service_facts
from tests.contracts.surface import surface
from tests.forges.github import GitHub
from tests.forges.service import SIGNED_IN, InProcess
from tests.repos import git, make_repo


def add(path, facts):
    known = path.read_text().splitlines() if path.exists() else ()
    path.write_text("".join(f"{fact}\n" for fact in sorted({*known, *facts})))


def leave_jobs_queued(service, checkout):
    """A ticket and a `fix` are done. Then the runners stop, and after them the forge worker."""
    service.repo.push({"maps.py": FILES["maps.py"]}, "Break it again")
    service.handlers[FIX] = handle_fix
    submit = ("submit", "test_maps", "--repo", checkout, "--python", sys.executable, "--json")
    run(*submit)
    service.work()
    run(*submit)
    service.web.post("/api/jobs", content="FAILED test_shop.py::test_sum", headers=SIGNED_IN)
    service.work(queues=["forge"])
    service.web.post("/api/triage", content=LOG, headers=SIGNED_IN)
    service.store.submit(sweep_job(service.repo.name.lower()))


def dump(database, placeholders):
    with closing(sqlite3.connect(database)) as connection:
        text = "\n".join(connection.iterdump()) + "\n"
    for real, placeholder in placeholders.items():
        text = text.replace(str(real), placeholder)
    return text


def record(target, scratch):
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "REPAIR_BOT_HOME": str(scratch / "home")}
    add(target / "surface.txt", surface(python_names.public_names()))
    add(target / "commands.txt", command_facts(scratch))

    (scratch / "github").mkdir()
    github = GitHub(scratch / "github")
    repo = github.add("Acme/Project", make_repo(scratch / "hosted", HOSTED))
    git(repo.path, "remote", "add", "origin", str(repo.bare))
    git(repo.path, "fetch", "origin")
    service = InProcess(repo, scratch / "service")
    add(target / "service.txt", service_facts(repo, service))

    os.environ["REPAIR_BOT_HOME"] = str(scratch / "service")
    checkout = make_repo(scratch / "checkout", FILES)
    leave_jobs_queued(service, checkout)
    placeholders = {
        scratch: "/@FOLDER@",
        sys.executable: "/@PYTHON@",
        sys.prefix: "/venv",
        sys.base_prefix + "/lib": "/python/lib",
        Path(bot.__file__).parents[1]: "/repair-bot",
        github.url: "http://forge.invalid",
        repo.head("main"): "@HOSTED_COMMIT@",
        git(checkout, "rev-parse", "HEAD"): "@CHECKOUT_COMMIT@",
    }
    store = target / f"jobs-{version('repair-bot')}.sql"
    store.write_text(dump(scratch / "service/jobs.db", placeholders))
    github.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(sys.argv[1]), Path(folder))
