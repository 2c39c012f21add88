"""Lends this machine to a piece of work: progress on stderr, and a clean stop on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from bot.review.markdown import printable
from bot.settings.service import load_settings
from workers.host import Cancelled, Host, Stage

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def local_host() -> Iterator[Host]:
    """After a signal, the work clears up and the program exits with the shell's status for it."""
    settings = load_settings()
    with _stop_on_signal() as cancelled, _progress() as announce:
        yield Host(settings.machine, settings.model, announce, cancelled)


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
        Console(stderr=True).print("Stopped. Nothing was changed.")
        raise SystemExit(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _progress() -> Iterator[Callable[[Stage, str], None]]:
    console, start = Console(stderr=True, highlight=False, soft_wrap=True), time.monotonic()
    columns = (SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        task = progress.add_task("prepare")

        def announce(stage: Stage, text: str) -> None:
            clock = f"{time.monotonic() - start:6.1f} s  "
            console.print(Text.assemble((clock, "dim"), (f"{stage:10}", "cyan"), printable(text)))
            progress.update(task, description=stage)

        yield announce
