"""Starts the children, starts one again when it dies, and stops them all together."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

import structlog

from bot.logs import configure_logs
from bot.settings.service import ServiceSettings
from bot.supervisor.roles import Role, roles
from workers.runner.guest.confine import set_inspectable

log = structlog.get_logger()

MOST_DEATHS, WITHIN_SECONDS = 3, 300
_STOP_SECONDS = 30
_BAD_INPUT = 2


def serve_all(settings: ServiceSettings, host: str, port: int) -> int:
    set_inspectable(False)  # This process's variables hold the token.
    configure_logs(settings.log_level, settings.secrets)
    settings.open_store().close()
    return supervise(roles(settings, host, port))


def supervise(wanted: Sequence[Role]) -> int:
    """Runs until a signal comes, or a child cannot go on. Gives the exit status."""
    signals = list[int]()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda received, _frame: signals.append(received))
    children = [_Child(role) for role in wanted]
    try:
        while not signals:
            for child in children:
                if (status := child.process.poll()) is not None and not child.restart(status):
                    return _BAD_INPUT if status == _BAD_INPUT else 1
            time.sleep(0.2)
        return 0
    finally:
        deadline = time.monotonic() + _STOP_SECONDS
        for child in children:
            child.ask_to_stop()
        for child in children:
            child.wait(deadline)


class _Child:
    def __init__(self, role: Role) -> None:
        self._role, self._deaths = role, list[float]()
        self._start()

    def restart(self, status: int) -> bool:
        """False if another try would not help."""
        self.ask_to_stop()  # bubblewrap may have died and left the runner.
        now, facts = time.monotonic(), {"process": self._role.name, "status": status}
        self._deaths = [*(at for at in self._deaths if now - at < WITHIN_SECONDS), now]
        if status == _BAD_INPUT or len(self._deaths) >= MOST_DEATHS:
            log.error("a process cannot go on, so all are stopped", **facts)
            return False
        log.error("a process died, and is started again", **facts)
        self._start()
        return True

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def wait(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(deadline - time.monotonic(), 0))
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def _start(self) -> None:
        # In the terminal's session it would get Ctrl-C too, and a second signal cuts its clean-up.
        self.process = subprocess.Popen(
            self._role.command, env=self._role.env, stdin=subprocess.PIPE, start_new_session=True
        )
        log.info("process started", process=self._role.name, pid=self.process.pid)
