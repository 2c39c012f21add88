"""Records the variables that the repository's code asks for, and does not get."""

from __future__ import annotations

import os
import sys
from typing import Any

from .record import Recorder

_MAPPING_CODE = ("os", "collections.abc", "_collections_abc")


def watch_variables(recorder: Recorder) -> None:
    root = recorder.spec["root"] + os.sep
    seen: set[tuple[int, bytes]] = set()

    # A wrapper around `os.environ`'s methods would show in the traceback of a `KeyError`.
    class NotingMisses(dict):  # type: ignore[type-arg]
        def __missing__(self, name: bytes) -> None:
            frame: Any = sys._getframe(1)
            while frame and frame.f_globals.get("__name__") in _MAPPING_CODE:
                frame = frame.f_back
            key = (recorder.test_number, name)
            file = frame.f_code.co_filename if frame else ""
            # `os.path` is left alone here, as the test may have mocked it.
            if key not in seen and file.startswith(root) and "-packages/" not in file:
                seen.add(key)
                recorder.emit("unset", name=os.fsdecode(name))
            raise KeyError(name)

    vars(os.environ)["_data"] = vars(os.environb)["_data"] = NotingMisses(vars(os.environ)["_data"])
