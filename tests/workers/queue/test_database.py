"""Opening a store: at once from several processes, from an earlier release, and in vain."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, insert, select, update

import bot.forge_worker.features  # noqa: F401  (It imports every module that declares a table.)
from bot.repair.service import groups
from bot.service.orders import TicketOrder
from fixers.errors import BadInput
from tests.bot.web.dashboard.server import listed, visitor
from tests.contracts.service_day import RELEASE
from tests.fixtures.servers import free_port
from tests.fixtures.store import drain
from workers.queue.database import migrations
from workers.queue.handler import Done
from workers.queue.store import Store
from workers.queue.tables import metadata
from workers.repair.report import RepairRequest

STORED = Path(__file__).with_name("stored")
OPEN_ON_CUE = """
import sys
from workers.queue.job import NewJob
from workers.queue.store import Store

print(flush=True)
input()
Store(sys.argv[1]).submit(NewJob(kind="a"))
"""


def test_processes_that_start_at_once_share_one_new_store(database_url):
    words, pipe = [sys.executable, "-c", OPEN_ON_CUE, database_url], subprocess.PIPE
    starters = [subprocess.Popen(words, stdin=pipe, stdout=pipe, bufsize=0) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        starter.stdin.write(b"\n")
    assert [starter.wait() for starter in starters] == [0, 0, 0]
    with closing(Store(database_url)) as store, store.reading() as reader:
        assert len(reader.find()) == 3


def test_the_migrations_build_the_tables_that_the_code_declares(each_store):
    with each_store.reading() as reader:
        assert compare_metadata(MigrationContext.configure(reader.db), metadata) == []


@pytest.mark.parametrize("dump", sorted(STORED.glob("*.sql")), ids=lambda path: path.stem)
def test_the_store_of_each_release_opens_shows_its_history_and_goes_on(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump.read_text())
    with closing(Store(f"sqlite:///{tmp_path}/old.db")) as store:
        with store.reading() as reader:
            assert compare_metadata(MigrationContext.configure(reader.db), metadata) == []
            assert groups.of_ticket(reader, 1).report.patch.files == ["shop/cart.py"]
            assert TicketOrder.model_validate(reader.job(1).request).issue == 12
        assert "Passed 5 of 5." in visitor(store).get("/jobs/1").text

        handlers = {
            "repair": lambda work: Done({"tests": RepairRequest(**work.job.request).tests}),
            "ticket_news": lambda work: Done(),
        }
        assert [job.state for job in drain(store, handlers)] == ["done", "done"]


def released_store(url):
    """Revision 0003 with the release's rows, on either database. Job 13 is given a doubt."""
    source, tables = create_engine("sqlite://"), MetaData()
    with source.connect() as old, create_engine(url.replace("ql:", "ql+psycopg:")).begin() as db:
        old.connection.executescript((RELEASE / "jobs-0.1.0.sql").read_text())
        command.upgrade(migrations(db), "0003")
        tables.reflect(db, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if rows := old.execute(select(table)).mappings().all():
                db.execute(insert(table), [dict(row) for row in rows])
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("SELECT setval('events_id_seq', max(id)) FROM events")
        jobs = tables.tables["jobs"]
        result = db.scalar(select(jobs.c.result).where(jobs.c.id == 13)) | {"doubts": ["Hm."]}
        db.execute(update(jobs).where(jobs.c.id == 13).values(result=result, title="Über"))
        return db.execute(select(jobs).order_by(jobs.c.id)).mappings().all()


def test_released_jobs_stay_whole_and_are_found_by_their_names(database_url):
    before = released_store(database_url)
    with closing(Store(database_url)) as store:
        with store.reading() as reader:
            after = reader.db.execute(select(metadata.tables["jobs"]).order_by("id")).mappings()
            assert all(old.items() <= new.items() for old, new in zip(before, after, strict=True))
            assert [job.id for job in reader.find() if job.is_draft] == [6, 13]
            ends = [(group.is_draft, group.outcome) for group in groups.find(reader)]
        assert ends == [(True, None), (False, "no_fix"), (False, None)]
        client = visitor(store)
        expected = {"repair-bot-bug1": [6], "fail MAPS 322c80": [70], "test_sum wrong": [50, 7]}
        assert {q: listed(client.get(f"/?q={q}")) for q in expected} == expected
        assert listed(client.get("/?q=über&internal=on")) == [13]
        with store.transaction() as tx:
            tx.retry(70, "Again.")
        assert "+from collections.abc" in client.get("/jobs/70/patch").text


def test_a_store_of_a_newer_release_is_refused(store, tmp_path):
    with store.transaction() as tx:
        tx.db.exec_driver_sql("INSERT INTO alembic_version VALUES ('future')")
    with pytest.raises(BadInput, match="upgrade repair-bot"):
        Store(f"sqlite:///{tmp_path}/jobs.db")


def test_a_store_that_cannot_be_opened_is_bad_input_that_shows_no_password(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database" * 20)
    for url, said in [
        (f"sqlite:///{tmp_path}/notes.txt", "not a database"),
        (f"postgres://bot:hunter2@127.0.0.1:{free_port()}/bot", "refused"),
        ("mysql://bot:hunter2@127.0.0.1/bot", "must be sqlite"),
        ("hunter2", "must be sqlite"),
    ]:
        with pytest.raises(BadInput, match=said) as caught:
            Store(url)
        assert "hunter2" not in str(caught.value)
