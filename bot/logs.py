"""One log for the bot and its libraries, with no secrets: JSON lines, unless on a terminal."""

import logging
import sys
from collections.abc import Iterable
from functools import partial

import structlog
from structlog.typing import EventDict, Processor

from workers.redaction import redact

_CHATTY = ("alembic", "celery", "kombu", "github", "urllib3")


def configure_logs(level: str = "info", secrets: Iterable[str] = ()) -> None:
    """Secrets in the environment, and what looks like one, are hidden without being named."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    last: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        partial(_scrub, tuple(secrets)),
        render,
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(foreign_pre_chain=shared, processors=last)
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)


def keep_logs_off_stdout() -> None:
    """For a command, whose output may be JSON: by itself, structlog prints there."""
    if not structlog.is_configured():
        structlog.configure(logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))


def _scrub(secrets: tuple[str, ...], _logger: object, _level: str, event: EventDict) -> EventDict:
    def clean(value: object) -> object:
        text = str(value)
        hidden = redact(text, secrets)
        return value if hidden == text else hidden

    return {name: clean(value) for name, value in event.items()}
