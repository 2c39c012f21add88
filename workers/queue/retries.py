"""Tells temporary errors, which are worth a retry, from those that fail the job."""

import tempfile

import structlog

from workers.failures.faults import DISK_FULL, outage_in
from workers.host import Host
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Retry
from workers.redaction import redact
from workers.scratch import is_full

log = structlog.get_logger()


def retry_for(error: Exception, host: Host) -> Retry | None:
    if isinstance(error, Retry):
        return error
    # git reports a full disk in words, or only as "failed to write", so the disk is asked too.
    folders = (tempfile.tempdir, host.machine.cache)
    if outage_in(str(error)) == DISK_FULL or any(map(is_full, folders)):
        return Retry("the worker's disk is full.")
    if isinstance(error, STORE_ERRORS):
        log.warning("the job store failed", error=str(error))
        return Retry("the job store was out of reach.")
    if isinstance(error, ConnectionError | InterruptedError):
        return Retry(redact(str(error)))
    return None
