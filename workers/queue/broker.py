"""Celery, which carries nothing but job ids: by files on one machine, by Redis in a cluster."""

import logging
import ssl
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery, signals
from kombu import Queue
from kombu.exceptions import ChannelError
from kombu.transport import filesystem

# Where logs are not set up, structlog writes to stdout, which is for the command's own output.
log = logging.getLogger(__name__)

RUN_TASK = "repair_bot.run"
TICK_TASK = "repair_bot.tick"
_TIMEOUT_SECONDS = 2
_PAUSE_SECONDS = 0.2


@signals.setup_logging.connect
def _leave_logging_alone(**_signal: object) -> None:
    """With any receiver of this signal, Celery keeps the program's own log settings."""


class _Channel(filesystem.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Kombu gives up on a file that is half written, or that another worker took."""
        with suppress(ValueError, ChannelError):
            return super()._get(queue)
        raise Empty


class FileTransport(filesystem.Transport):
    Channel = _Channel

    def drain_events(self, connection: Any, *_timeout: Any, **_options: Any) -> None:
        """Celery acknowledges messages and notices signals only between these calls."""
        super().drain_events(connection, timeout=_PAUSE_SECONDS)


class Broker:
    def __init__(self, url: str | None, folder: Path) -> None:
        """With no `url`, messages are files in `folder`."""
        self.app = Celery("repair_bot", set_as_current=False, fixups=[])
        self.app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            # A busy worker holds no message that an idle one could take.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_timer_precision=_PAUSE_SECONDS,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            **(_on_redis(url) if url else _on_files(folder)),
        )

    def ring(self, job_id: int, queue: str) -> None:
        """Wake a worker. It never fails: if the message is lost, an idle worker sends another."""
        try:
            with self.app.connection_for_write(transport_options={"max_retries": 0}) as connection:
                where: dict[str, Any] = {"queue": route(queue), "connection": connection}
                self.app.send_task(RUN_TASK, (job_id,), **where)
        except Exception as error:
            log.warning("Job %d is stored, but the broker is out of reach: %s", job_id, error)

    def check(self) -> None:
        """Raises `kombu.exceptions.OperationalError` if the broker is out of reach."""
        with self.app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)


def route(queue: str) -> Queue:
    """A queue is reached by its name alone, so no binding exists that Redis could forget."""
    name = "".join(letter if letter.isalnum() else "-" for letter in queue)
    return Queue(f"repair-bot.{name}", no_declare=True)


def _on_redis(url: str) -> dict[str, Any]:
    timeouts = {"socket_connect_timeout": _TIMEOUT_SECONDS, "socket_timeout": _TIMEOUT_SECONDS}
    # Kombu checks no certificate unless told to.
    tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss:") else False
    return {
        "broker_read_url": url,
        "broker_write_url": url,
        "broker_use_ssl": tls,
        # An acknowledgement that cannot reach Redis would take up the worker's slot for good.
        "broker_transport_options": {**timeouts, "ack_emulation": False},
    }


def _on_files(folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(folder))
    return {
        "broker_read_url": "filesystem://localhost",
        "broker_write_url": "filesystem://localhost",
        "broker_transport": f"{__name__}:{FileTransport.__name__}",
        "broker_transport_options": {**folders, "polling_interval": 0.05},
    }
