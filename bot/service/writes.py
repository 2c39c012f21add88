"""Keeps a comment, a body or a status right when two workers write it at once."""

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def keep_current(read: Callable[[], Value], write: Callable[[Value], object]) -> None:
    """Write again until `read` gives what was written, so that a stale write cannot be the last."""
    written = read()
    write(written)
    while (wanted := read()) != written:
        write(written := wanted)
