"""Shows a command's progress on stderr."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import get_args

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from bot.markdown import printable
from fixers.errors import BadInput
from workers.host import Stage

_HOLD_SECONDS = 15
_STAGES_THAT_CHECK_INPUT = ("prepare", "reproduce")


class _Lines:
    """Into a pipe, the first lines are held back, so that bad input leaves only its own line."""

    def __init__(self, console: Console) -> None:
        self._console, self._start, self._lock = console, time.monotonic(), threading.Lock()
        self._held: list[Text] = []
        self._is_holding = not console.is_terminal

    def add(self, stage: str, text: str) -> None:
        clock = f"{time.monotonic() - self._start:6.1f} s  "
        with self._lock:
            self._held.append(Text.assemble((clock, "dim"), (f"{stage:10}", "cyan"), text))
        if not self._is_holding or stage not in _STAGES_THAT_CHECK_INPUT:
            self.release()

    def release(self) -> None:
        with self._lock:
            self._is_holding = False
            while self._held:
                self._console.print(self._held.pop(0))

    def drop(self) -> None:
        with self._lock:
            self._held.clear()


@contextmanager
def progress() -> Iterator[Callable[[str, str], None]]:
    """Gives a function that shows a line, after the name of its stage or of what was found."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    spinner = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, lines = spinner.add_task("prepare"), _Lines(console)
    timer = threading.Timer(_HOLD_SECONDS, lines.release)

    def announce(stage: str, text: str) -> None:
        lines.add(stage, printable(text))
        if stage in get_args(Stage):
            spinner.update(task, description=stage)

    try:
        timer.start()
        with spinner if console.is_terminal else nullcontext():
            yield announce
    except BadInput:
        lines.drop()
        raise
    finally:
        timer.cancel()
        lines.release()
