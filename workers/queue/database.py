"""Opens SQLite or PostgreSQL so that both behave alike: many readers, and one writer at a time."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from fixers.errors import BadInput

STORE_ERRORS = (OperationalError, InterfaceError)
"""The database is down, locked or out of space."""

_TIMEOUT_SECONDS = 30
_WRITER_LOCK = 0x7265706169720001


class Database:
    def __init__(self, url: str) -> None:
        address = _address(url)
        self._is_sqlite = address.get_backend_name() == "sqlite"
        # SQLite makes concurrent writers poll, so threads wait on this lock instead.
        self._write_lock = threading.Lock()
        try:
            self.engine = _sqlite(address) if self._is_sqlite else _postgresql(address)
            self._upgrade()
        except (DBAPIError, OSError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise BadInput(
                f"Cannot open the job store {address.set(query={})}: {cause}. "
                "Check REPAIR_BOT_DATABASE_URL and REPAIR_BOT_HOME."
            ) from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that no other writer overlaps, so that it may read and then write."""
        with self._write_lock, self.engine.begin() as db:
            if self._is_sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")
            yield db

    def now(self, db: Connection) -> float:
        """One clock for all machines, since a lease means nothing between two that disagree."""
        if self._is_sqlite:
            return time.time()
        return float(db.execute(text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one())

    def _upgrade(self) -> None:
        with self.writing() as db:
            try:
                command.upgrade(migrations(db), "heads")
            except CommandError as error:
                raise BadInput(
                    f"A newer release wrote the job store ({error}): upgrade repair-bot here too."
                ) from None


def migrations(db: Connection) -> Config:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "workers.queue:migrations")
    return config


def _address(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = URL.create("")
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.drivername == "sqlite" and address.database:
        return address
    raise BadInput("REPAIR_BOT_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/NAME.")


def _sqlite(address: URL) -> Engine:
    path = Path(address.database or "")
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        address,
        connect_args={"timeout": _TIMEOUT_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")

    # A change of journal mode fails at once, rather than wait, if another process makes it too.
    with FileLock(f"{path}.lock"), engine.connect() as db:
        db.exec_driver_sql("PRAGMA journal_mode = WAL")
    return engine


def _postgresql(address: URL) -> Engine:
    # The server ends the session of a frozen writer, which would otherwise block all the others.
    options = f"-c idle_in_transaction_session_timeout={_TIMEOUT_SECONDS}s"
    return create_engine(
        address,
        connect_args={"connect_timeout": 10, "options": options},
        hide_parameters=True,
        pool_pre_ping=True,
    )
