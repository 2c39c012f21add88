"""Keeps a job's fork servers for the next job, if that wants the very same sandbox.

A server never ran the repository's code, and no trial can reach it. All that trials could write
is removed before it waits. A process keeps one set, so that idle memory stays small.
"""

import atexit
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from workers.runner.execution.launcher import Launcher
from workers.runner.execution.warm import ForkServers
from workers.runner.sandbox import interpreter
from workers.scratch import remove

# The servers have these mounted, so only their contents go.
_MOUNTED = ("guest", "caches", "releases")


@dataclass(eq=False)
class WarmSandbox:
    key: object
    """Equal only for jobs of one repository, with the same settings, variables and GPUs."""
    launcher: Launcher
    servers: ForkServers
    stack: ExitStack

    @property
    def can_wait(self) -> bool:
        """An editable dependency could change with no new version to show it."""
        sandbox, sources = self.launcher.sandbox, self.launcher.interpreter.editable
        is_fixed = all(source.is_relative_to(sandbox.root) for source in sources)
        return sandbox.level == "bubblewrap" and is_fixed and self.servers.are_worth_keeping

    def moved(self) -> "WarmSandbox":
        """The same for a new owner: to close this one then does nothing."""
        return replace(self, stack=self.stack.pop_all())

    def clear(self) -> None:
        scratch, kept = self.launcher.scratch, self.servers.start_anew()
        for folder in scratch.iterdir():
            if folder.name in _MOUNTED:
                for path in folder.iterdir():
                    remove(path)
            elif folder not in kept:
                remove(folder)
        interpreter.install_guest(scratch / "guest")


class Standby:
    def __init__(self) -> None:
        self._waiting: WarmSandbox | None = None
        self._lock = threading.Lock()
        atexit.register(self.close)

    def keep(self, sandbox: WarmSandbox, seconds: float) -> None:
        sandbox.clear()
        sandbox = sandbox.moved()
        with self._lock:
            older, self._waiting = self._waiting, sandbox
        timer = threading.Timer(seconds, self.close, [lambda waiting: waiting is sandbox])
        timer.daemon = True
        timer.start()
        if older:
            older.stack.close()

    def take(self, key: object) -> WarmSandbox | None:
        """The one that waits, unless its packages have changed or a server has died since."""
        if (sandbox := self._take(lambda waiting: waiting.key == key)) is None:
            return None
        facts, guest = sandbox.launcher.interpreter, sandbox.launcher.scratch / "guest"
        with sandbox.stack:
            if sandbox.can_wait and interpreter.describe(str(facts.executable), guest) == facts:
                return sandbox.moved()
        return None

    def close(self, is_meant: Callable[[WarmSandbox], bool] = lambda _: True) -> None:
        if sandbox := self._take(is_meant):
            sandbox.stack.close()

    def _take(self, is_meant: Callable[[WarmSandbox], bool]) -> WarmSandbox | None:
        with self._lock:
            if self._waiting and is_meant(self._waiting):
                sandbox, self._waiting = self._waiting, None
                return sandbox
        return None


STANDBY = Standby()
