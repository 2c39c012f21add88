"""One temporary folder for each worker, so that what a killed one left can be found and removed."""

import fcntl
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fixers.errors import BadInput
from workers.runner.folders import remove

_PREFIX = "repair-bot-worker-"
_SWEEP_SECONDS = 5


@contextmanager
def own_scratch() -> Iterator[None]:
    """Makes a locked folder the home of this process's temporary files, and of its children's."""
    unlocked = _new_folder()
    lock = os.open(unlocked, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    # Only now does it get the name that other workers look for.
    folder = unlocked.rename(unlocked.with_name(_PREFIX + unlocked.name))
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
    over = threading.Event()
    threading.Thread(target=_sweep, args=(folder.parent, over), name="scratch", daemon=True).start()
    try:
        yield
    finally:
        over.set()
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder.parent)
        remove(folder)
        os.close(lock)


def _new_folder() -> Path:
    try:
        # Left to itself, tempfile passes over a full TMPDIR, for a place that no worker cleans.
        return Path(tempfile.mkdtemp(prefix="", dir=os.environ.get("TMPDIR") or None)).absolute()
    except OSError as error:
        raise BadInput(
            f"cannot make a scratch folder: {error.strerror}. Set TMPDIR to a folder with room."
        ) from None


def _sweep(root: Path, over: threading.Event) -> None:
    while not over.is_set():
        _remove_abandoned(root)
        over.wait(_SWEEP_SECONDS)


def _remove_abandoned(root: Path) -> None:
    """The kernel drops a worker's lock when it dies, however it dies."""
    for folder in root.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.geteuid():
                    remove(folder)
            finally:
                os.close(lock)
