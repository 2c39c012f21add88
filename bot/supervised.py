"""Runs a `repair-bot` command until its standard input is closed.

The supervisor holds the other end, so the command stops even if the supervisor is killed.
"""

import os
import signal
import threading

from bot.cli import main
from bot.forge.credentials import Credentials
from workers.runner.guest.confine import set_inspectable


def _stop_with_input() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    if any(dict(Credentials()).values()):
        set_inspectable(False)
    threading.Thread(target=_stop_with_input, daemon=True).start()
    main()
