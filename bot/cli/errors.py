"""Puts in one line each error that a person can mend."""

import typer

from fixers.errors import BadInput


def explain(error: Exception) -> str | None:
    """None for a fault of the bot's own, whose traceback is wanted."""
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "repair-bot")
        cause = error.format_message()
        return f"{cause}{'.' * (cause[-1:] not in '.?')} See `{command} --help`."
    if isinstance(error, BadInput | InterruptedError):
        return str(error)
    return _of_machine(error)


def _of_machine(error: Exception) -> str | None:
    from workers.failures.faults import DISK_FULL, outage_in
    from workers.git import GitError
    from workers.queue.database import STORE_ERRORS
    from workers.scratch import scratch_root

    if isinstance(error, STORE_ERRORS):
        cause = str(error.orig).partition("\n")[0]
        return f"the job store failed ({cause}): check REPAIR_BOT_DATABASE_URL and REPAIR_BOT_HOME."
    if not isinstance(error, OSError | GitError):
        return None
    if outage_in(str(error)) == DISK_FULL:
        return (
            f"no space is left on a disk: make room in {scratch_root()} and in the checkout, "
            "or set TMPDIR to a folder with more."
        )
    if isinstance(error, GitError):
        return f"git failed ({error.reason}): mend that, and run this again."
    place = f"cannot use {error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}."
