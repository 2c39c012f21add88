"""The `Host` for a command at a terminal: progress on stderr, and a clean stop on a signal."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.local.known_view import known_lines
from bot.local.progress import progress
from bot.local.variables import given_variables
from bot.settings.service import load_settings
from workers.host import Cancelled, Host
from workers.known import KnownFailure, updated

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOPPED = "Stopped. Nothing was changed."


class Signalled(SystemExit):
    """A signal has ended the work. The program exits with the shell's status for it."""

    known: Sequence[KnownFailure] = ()


@contextmanager
def local_host(try_versions: bool = False, env: Sequence[str] | None = None) -> Iterator[Host]:
    """After a signal, the work clears up and this raises `Signalled`."""
    settings, known = load_settings(), list[KnownFailure]()
    host = replace(settings.own_host(), variables=given_variables(env), shell=frozenset(os.environ))
    machine = settings.machine.model_copy(update={"try_versions": True} if try_versions else {})

    def tell(new: KnownFailure) -> None:
        said = next((known_lines(one) for one in known if one.signature == new.signature), {})
        known[:] = updated(known, new)
        for name, lines in known_lines(new).items():
            for line in lines if new in known and lines != said.get(name) else ():
                announce(name, line)

    try:
        with _stop_on_signal() as cancelled, progress() as announce:
            yield replace(host, machine=machine, announce=announce, tell=tell, cancelled=cancelled)
    except Signalled as stopped:
        stopped.known = known
        raise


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
        print(STOPPED, file=sys.stderr)
        raise Signalled(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
