"""A screened candidate, a warm trial and a whole `repair-bot fix` against a cold pytest.

All run the same tests of the torch example, on this machine's GPU if it has one. Exits with 1
if a target is missed.
"""

import argparse
import json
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
from harness import BOT, bot_variables, git, timed

from workers.git import changes_of
from workers.host import Host
from workers.runner.options import MachineOptions
from workers.runner.runner import Runner
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import Project, Trial

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
TICKET, TESTS = EXAMPLES / "tickets/guard.log", "tests/test_lookup.py"
LEAST_SPEEDUP, MOST_MEGABYTES = 60, 200
MOST_COLD_RUNS = {"CPU": 3, "GPU": 2.5}
TRIALS_A_ROUND = 5
MENDED, SLICE = "treedraft/workers/lookup.py", "[:3]"
CANDIDATES = 12
"""As many as the small-bug search screens at once."""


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
    # With a cache of its own, it takes over no run of an earlier `fix`.
    home = Path(tempfile.mkdtemp(dir=repo.parent))
    env = bot_variables(home, machine_cache=str(home / "cache"))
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


def screened(runner: Runner, commit: str, take: int) -> float:
    """Seconds for each of some wrong candidates, with its share of the live process's start."""
    text = git(runner.repository.path, "show", f"{commit}:{MENDED}")
    control, *rivals = (
        Trial(
            commit=commit,
            changes=changes_of({MENDED: text.replace(SLICE, f"[: 2 + 0 * {n}]").encode()}),
            tests=(TESTS,),
        )
        for n in range(take * (CANDIDATES + 1), (take + 1) * (CANDIDATES + 1))
    )
    (run,) = runner.run(control).runs
    seconds, found = timed(runner.screen, control, run, rivals, 60)
    if not all(found):
        sys.exit(f"Only {sum(map(bool, found))} of {CANDIDATES} wrong candidates were discarded.")
    return seconds / CANDIDATES


def main(python: str, rounds: int) -> int:
    build = runpy.run_path(str(EXAMPLES / "repository.py"))["build"]
    with tempfile.TemporaryDirectory() as folder:
        broken, mended = build(Path(folder, "broken")), Path(folder, "mended")
        commit = fix(broken, python).commit
        git(broken, "worktree", "add", "--quiet", str(mended), commit)
        # One slot, so that nothing is gained from the cores that a cold pytest leaves idle.
        host = Host(MachineOptions(slots=1))
        with Runner(Project(repo=str(mended), python=python), host) as runner:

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
            screens = [screened(runner, commit, take) for take in range(rounds)]
            environment = runner.environment
        fixes = []
        for _ in range(rounds):
            fixes.append(fix(broken, python))
            colds.append(timed(cold)[0])
    cores = psutil.cpu_count()
    print(f"{environment.device}, {cores} cores, {environment.sandbox}, {environment.versions}")
    cold_run, warm_trial, candidate = map(statistics.median, (colds, warms, screens))
    most = MOST_COLD_RUNS["GPU" if environment.gpu else "CPU"]
    return report(cold_run, warm_trial, candidate, fixes, most)


def report(cold: float, warm: float, candidate: float, fixes: list[Fix], most: float) -> int:
    whole = statistics.median(fix.seconds for fix in fixes)
    megabytes = max(fix.megabytes for fix in fixes)
    print(f"cold pytest  {cold:6.2f} s")
    print(f"warm trial   {warm:6.2f} s   {cold / warm:.1f} times faster")
    speedup = cold / candidate
    print(f"screened     {candidate:6.3f} s   {speedup:.1f} times faster (target {LEAST_SPEEDUP})")
    print(f"whole fix    {whole:6.2f} s   {whole / cold:.1f} cold runs (target {most})")
    print(f"bot's memory {megabytes:6.0f} MB  (target {MOST_MEGABYTES})")
    met = speedup >= LEAST_SPEEDUP and whole / cold <= most
    return 0 if met and megabytes < MOST_MEGABYTES else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch")
    parser.add_argument("--rounds", type=int, default=3)
    sys.exit(main(**vars(parser.parse_args())))
