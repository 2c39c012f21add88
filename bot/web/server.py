"""Runs the web process."""

import socket

import structlog
import uvicorn

from bot.forge_worker.catch_up import queue_catch_up
from bot.logs import configure_logs
from bot.settings.service import ServiceSettings
from bot.web.app import create_app
from fixers.errors import BadInput
from workers.queue.database import STORE_ERRORS

log = structlog.get_logger()


def run_server(settings: ServiceSettings, host: str, port: int) -> None:
    configure_logs(settings.log_level, settings.secrets)
    store = settings.open_store()
    app = create_app(store, settings, host)
    with _listen(host, port) as listener:
        # GitHub does not resend what it could not deliver while this process was down.
        try:
            with store.transaction() as tx:
                queue_catch_up(settings, tx)
        except STORE_ERRORS:
            raise BadInput("cannot write to the job store: check its server and disk.") from None
        if settings.forge.repositories and not settings.webhook_secret:
            log.warning("every webhook is refused until REPAIR_BOT_WEBHOOK_SECRET is set")
        address = f"[{host}]" if ":" in host else host
        log.info("serving", url=f"http://{address}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=10
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise BadInput(
            f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
    # Connections inherit it. Without it each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
