"""A warm trial and a whole `repair-bot fix` against a cold pytest, on the torch example.

All three run the same tests, on this machine's GPU if it has one. Exits with 1 if a
target is missed.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from harness import BOT, git, timed

from workers.host import Host
from workers.runner.runner import Runner
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import Project, Trial

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
TICKET, TESTS = EXAMPLES / "tickets/guard.log", "tests/test_lookup.py"
LEAST_SPEEDUP, MOST_COLD_RUNS, MOST_MEGABYTES = 10, 4, 200
TRIALS_A_ROUND = 5


class Fix(NamedTuple):
    seconds: float
    """Without the search for the culprit."""
    megabytes: float
    commit: str


def own_memory(process: psutil.Process) -> int:
    """Resident bytes of the bot's processes, down to where the repository's interpreter starts."""
    with suppress(psutil.Error):
        if GUEST not in process.cmdline():
            return process.memory_info().rss + sum(map(own_memory, process.children()))
    return 0


def fix(repo: Path, python: str) -> Fix:
    command = [*BOT, "fix", "--json", "--ticket", str(TICKET)]
    command += ["--repo", str(repo), "--python", python]
    env = {**os.environ, "REPAIR_BOT_HOME": str(repo.parent / "home")}
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        bot = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=env)
        while bot.poll() is None:
            # A child between fork and exec shows its parent's memory, so look twice.
            peak = max(peak, min(own_memory(bot), own_memory(bot)))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        result = json.load(output)
    if result["outcome"] != "fixed":
        sys.exit(f"The example was not fixed: {result['summary']}")
    return Fix(seconds - result["timings"]["culprit"], peak / 1e6, result["commit"])


def main(python: str, rounds: int) -> int:
    build = runpy.run_path(str(EXAMPLES / "repository.py"))["build"]
    with tempfile.TemporaryDirectory() as folder:
        broken, mended = build(Path(folder, "broken")), Path(folder, "mended")
        commit = fix(broken, python).commit
        git(broken, "worktree", "add", "--quiet", str(mended), commit)
        with Runner(Project(repo=str(mended), python=python), Host()) as runner:

            def cold() -> None:
                command = [python, "-m", "pytest", TESTS]
                subprocess.run(command, cwd=mended, capture_output=True, check=True)

            def warm() -> None:
                (run,) = runner.run(Trial(commit=commit, tests=(TESTS,))).runs
                if run.cold or not run.passed:
                    sys.exit(f"The trial did not pass warm: {runner.environment}\n{run.output}")

            for first in (warm, cold):  # These fill the caches.
                first()
            colds = [timed(cold)[0] for _ in range(rounds)]
            warms = [timed(warm)[0] for _ in range(rounds * TRIALS_A_ROUND)]
            environment, slots = runner.environment, runner.slots
        fixes = []
        for _ in range(rounds):
            fixes.append(fix(broken, python))
            colds.append(timed(cold)[0])
    print(f"{environment.device}, {slots} cores, {environment.sandbox}, {environment.versions}")
    return report(statistics.median(colds), statistics.median(warms), fixes)


def report(cold: float, warm: float, fixes: list[Fix]) -> int:
    whole = statistics.median(fix.seconds for fix in fixes)
    megabytes = max(fix.megabytes for fix in fixes)
    print(f"cold pytest  {cold:6.2f} s")
    print(f"warm trial   {warm:6.2f} s   {cold / warm:.1f} times faster (target {LEAST_SPEEDUP})")
    print(f"whole fix    {whole:6.2f} s   {whole / cold:.1f} cold runs (target {MOST_COLD_RUNS})")
    print(f"bot's memory {megabytes:6.0f} MB  (target {MOST_MEGABYTES})")
    met = cold / warm >= LEAST_SPEEDUP and whole / cold <= MOST_COLD_RUNS
    return 0 if met and megabytes < MOST_MEGABYTES else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch")
    parser.add_argument("--rounds", type=int, default=3)
    sys.exit(main(**vars(parser.parse_args())))
