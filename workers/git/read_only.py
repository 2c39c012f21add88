"""Lets git make trees and commits for a checkout that may not be written to."""

import atexit
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from workers.scratch import scratch_folder


def spare_objects(objects: Path) -> dict[str, str]:
    """Unless `objects` is writable, the variables that send git's new ones to a scratch folder."""
    if os.access(objects, os.W_OK) or not os.path.isdir(objects):
        return {}
    return {"GIT_OBJECT_DIRECTORY": str(_borrowing(objects))}


@cache
def _borrowing(objects: Path) -> Path:
    stack = ExitStack()
    atexit.register(stack.close)
    folder = stack.enter_context(scratch_folder("objects"))
    (folder / "info").mkdir()
    (folder / "info/alternates").write_bytes(bytes(objects) + b"\n")
    return folder
