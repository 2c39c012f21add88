"""Runs a drill in a process and a mount namespace of its own, where it has a small disk to fill."""

import json
import math
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tests.faults.fleet import ROOT

_MOUNT = 'mount -t tmpfs -o size=96m tmpfs disk && exec "$@"'


def on_small_disk(*command):
    """A command that runs with a tmpfs, which nothing else sees, on the folder `disk`."""
    if os.geteuid() == 0:
        return ["unshare", "--mount", "sh", "-c", _MOUNT, "sh", *command]
    # Only root may mount, and PostgreSQL will not run as root.
    as_before = ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, "sh", *as_before, *command]


def run_drill(folder, setup, plans, rounds, workers=1, seconds=math.inf):
    """The drill's tally. Logs stay in `folder`.

    Each of `rounds` lists its tickets, as a kind and a bug. None is begun after `seconds`.
    """
    (folder / "disk").mkdir(parents=True)
    command = [sys.executable, "-m", __name__]
    if any("fill disk" in faults for plan in plans for faults in plan.values()):
        command = on_small_disk(*command)
    orders = {"setup": setup, "plans": plans, "rounds": rounds, "workers": workers}
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    sent = json.dumps(orders | {"end": time.time() + seconds})
    subprocess.run(command, cwd=folder, env=env, input=sent, text=True, check=True)
    return json.loads((folder / "tally.json").read_text())


def _drill(rounds, end, **orders):
    from tests.faults.drill import Drill

    with ExitStack() as stack:
        drill = Drill(stack, Path.cwd(), **orders)
        for tickets in rounds:
            if time.time() > end or not drill.run(tickets):
                break
            print(f"{orders['setup']}: {len(drill.tickets)} tickets", file=sys.stderr)
        Path("tally.json").write_text(json.dumps(drill.tally()))


if __name__ == "__main__":
    _drill(**json.load(sys.stdin))
