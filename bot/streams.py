"""Standard streams whose faults stop no work: one that is full or closed is reported afterwards."""

import io
import os
import sys
from typing import Any, TextIO

from fixers.errors import BadInput


class _Outlet(io.FileIO):
    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


def guard_streams() -> None:
    """Those that a caller has redirected are left alone."""
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 It lasts as long as the process.
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(sys.stderr)


def _guarded(stream: io.TextIOWrapper | None) -> TextIO:
    # In place of a closed stream comes one on which every write fails.
    descriptor = stream.fileno() if stream else os.open(os.devnull, os.O_RDONLY)
    return io.TextIOWrapper(
        io.BufferedWriter(_Outlet(descriptor, "w", closefd=False)),
        stream.encoding if stream else "utf-8",
        # A test id or a path may hold what the terminal's encoding lacks.
        errors="backslashreplace",
        line_buffering=bool(stream and (stream.line_buffering or stream.write_through)),
    )


def require_output_written() -> None:
    """A reader that has seen enough, as `head` has, is no fault."""
    outlet = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if isinstance(outlet, _Outlet) and not outlet.closed:
        sys.stdout.flush()
        if outlet.error and not isinstance(outlet.error, BrokenPipeError):
            raise BadInput(f"cannot write the output ({outlet.error.strerror}): send it elsewhere.")
