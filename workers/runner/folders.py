"""Measures and reads folders that untrusted code has written to."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


def size_of(folder: Path) -> int:
    """The bytes that the files under `folder` take on disk."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total


def open_regular(path: Path) -> BinaryIO:
    """Open a file to read; a link or a pipe that was put in its place reads as empty."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return open(descriptor, "rb")
        os.close(descriptor)
    return open(os.devnull, "rb")


def tail_of(path: Path, size: int) -> str:
    with open_regular(path) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size).decode(errors="replace")
