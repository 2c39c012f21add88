"""A real worker whose jobs do what a test needs: `python -m` this module, with a slot count."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bot.logs import configure_logs
from bot.settings.service import load_settings
from workers.host import Cancelled, Host
from workers.queue.beat import run_beat
from workers.queue.handler import Done
from workers.queue.worker import run_worker


def hold(work):
    """Keeps a scratch folder and a child process until the file `until` exists."""
    with tempfile.TemporaryDirectory() as scratch:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        try:
            work.note("held", f"{child.pid} {scratch}")
            while not Path(work.job.request["until"]).exists():
                if work.host.cancelled.wait(0.05):
                    raise Cancelled
        finally:
            child.communicate()
    return Done({"pid": os.getpid()})


HANDLERS = {
    "hold": hold,
    "quick": lambda work: Done({"pid": os.getpid()}),
    "fatal": lambda work: os.kill(os.getpid(), signal.SIGKILL),
}

if __name__ == "__main__":
    settings = load_settings()
    configure_logs()
    broker = settings.open_broker()
    if sys.argv[1] == "beat":
        run_beat(broker, {"quick": 0.2})
    else:
        store, queues = settings.open_store(broker), {"forge": 0}
        sys.exit(run_worker(store, broker, HANDLERS, Host(), queues, int(sys.argv[1])))
