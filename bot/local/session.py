"""The `Host` for a command at a terminal: progress on stderr, and a clean stop on a signal."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.local.progress import progress
from bot.local.variables import given_variables
from bot.settings.service import load_settings
from workers.host import Cancelled, Host

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def local_host(try_versions: bool = False, env: Sequence[str] | None = None) -> Iterator[Host]:
    """After a signal, the work clears up and the program exits with the shell's status for it."""
    settings = load_settings()
    host = replace(settings.own_host(), variables=given_variables(env), shell=frozenset(os.environ))
    machine = settings.machine.model_copy(update={"try_versions": True} if try_versions else {})
    with _stop_on_signal() as cancelled, progress() as announce:
        yield replace(host, machine=machine, announce=announce, cancelled=cancelled)


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    cancelled, received = threading.Event(), list[int]()

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        cancelled.set()
        # Work that is busy computing does not look at the event; a second signal must not cut
        # the clearing up short.
        if len(received) == 1:
            raise KeyboardInterrupt

    previous = {number: signal.signal(number, stop) for number in _SIGNALS}
    try:
        yield cancelled
    except (KeyboardInterrupt, Cancelled):
        print("Stopped. Nothing was changed.", file=sys.stderr)
        raise SystemExit(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
