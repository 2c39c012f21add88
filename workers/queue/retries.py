"""Tells temporary errors, which are worth a retry, from those that fail the job."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import structlog

from workers.failures.faults import DISK_FULL, outage_in
from workers.host import Host
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Retry
from workers.redaction import redact

log = structlog.get_logger()

_FULL_BELOW_BYTES = 2**20


def retry_for(error: Exception, host: Host) -> Retry | None:
    if isinstance(error, Retry):
        return error
    # git reports a full disk in words, or only as "failed to write", so the disk is asked too.
    folders = (tempfile.tempdir, host.machine.cache)
    if outage_in(str(error)) == DISK_FULL or any(map(_is_full, folders)):
        return Retry("the worker's disk is full.")
    if isinstance(error, STORE_ERRORS):
        log.warning("the job store failed", error=str(error))
        return Retry("the job store was out of reach.")
    if isinstance(error, ConnectionError | InterruptedError):
        return Retry(redact(str(error)))
    return None


def _is_full(folder: str | Path | None) -> bool:
    with suppress(OSError):
        return folder is not None and shutil.disk_usage(folder).free < _FULL_BELOW_BYTES
    return False
