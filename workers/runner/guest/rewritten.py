"""Keeps test modules, as pytest rewrote them, by their content.

pytest keeps one version of a file. Trials go back and forth between versions and between trees,
and to rewrite a long test file takes several times as long as to run one of its tests.
"""

from __future__ import annotations

import hashlib
import marshal
import os
from contextlib import suppress
from typing import Any

from .watch import before


def keep_in(folder: str) -> None:
    from _pytest.assertion import rewrite

    def place_of(path: Any) -> str:
        with open(path, "rb") as source:
            digest = hashlib.sha256(os.fsencode(path) + b"\0" + source.read())
        return os.path.join(folder, f"{digest.hexdigest()}{rewrite.PYC_TAIL}")

    def read(source: Any, *args: Any) -> Any:
        with suppress(OSError, ValueError, EOFError), open(place_of(source), "rb") as kept:
            return marshal.loads(kept.read())
        return read_own(source, *args)

    def write(_state: Any, code: Any, *_: Any) -> None:
        os.makedirs(folder, exist_ok=True)
        with open(place_of(code.co_filename), "wb") as kept:
            kept.write(marshal.dumps(code))  # Half of it, as a reader may see, does not load.

    read_own, rewrite._read_pyc = rewrite._read_pyc, read  # type: ignore[assignment]
    before(rewrite, "_write_pyc", write)
