"""Temporary folders that are locked while in use, so that a killed process's can be removed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX, _LOCKED = "repair-bot-", ".scratch"
_FULL_BELOW_BYTES = 2**20


def scratch_root() -> Path:
    """Left to itself, tempfile passes over a full TMPDIR, which would then never be cleared."""
    given = os.environ.get("TMPDIR", "")
    return Path(given if os.access(given, os.W_OK) else tempfile.gettempdir()).resolve()


@contextmanager
def scratch_folder(purpose: str, root: Path | None = None) -> Iterator[Path]:
    root = root or scratch_root()
    _remove_abandoned_once(root)
    folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{purpose}-", dir=root))
    lock = os.open(folder, os.O_RDONLY)
    with ExitStack() as stack:
        stack.callback(os.close, lock)
        # Only a locked folder gets the name that others look for. NFS cannot lock one.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder = folder.rename(f"{folder}{_LOCKED}")
        stack.callback(remove, folder)
        yield folder


def remove_abandoned(root: Path) -> None:
    """The kernel drops a process's lock when it dies, however it dies."""
    for folder in root.glob(f"{_PREFIX}*{_LOCKED}"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.geteuid():
                    remove(folder)
            finally:
                os.close(lock)


_remove_abandoned_once = cache(remove_abandoned)


def remove(path: Path) -> None:
    """Remove a file, link or folder, whatever its permissions. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def is_full(folder: str | Path | None) -> bool:
    with suppress(OSError):
        return folder is not None and shutil.disk_usage(folder).free < _FULL_BELOW_BYTES
    return False
