"""A whole `repair-bot verify` against one cold pytest of the test, on the torch example.

The patch is the one that `fix` writes. The two take turns. Exits with 1 if the target is missed.
"""

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import BOT, bot_variables, git, timed

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
TEST = "tests/test_lookup.py"
MOST_COLD_RUNS = 4


def bot(command: str, repo: Path, python: str, *options: str) -> dict[str, Any]:
    line = [*BOT, command, TEST, "--json", "--repo", str(repo), "--python", python, *options]
    env = bot_variables(repo.parent / "home")
    done = subprocess.run(line, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`{command}` ended with {done.returncode}:\n{done.stderr}{done.stdout}")
    return dict(json.loads(done.stdout))


def main(python: str, rounds: int) -> int:
    build = runpy.run_path(str(EXAMPLES / "repository.py"))["build"]
    with tempfile.TemporaryDirectory() as folder:
        broken, mended = build(Path(folder, "broken")), Path(folder, "mended")
        commit = bot("fix", broken, python)["commit"]
        git(broken, "worktree", "add", "--quiet", str(mended), commit)

        def cold() -> None:
            command = [python, "-m", "pytest", TEST]
            subprocess.run(command, cwd=mended, capture_output=True, check=True)

        cold()  # Fills the caches.
        colds, verifies = [], []
        for _ in range(rounds):
            colds.append(timed(cold)[0])
            seconds, answer = timed(bot, "verify", broken, python, "--head", commit)
            verifies.append(seconds)
    one, whole = statistics.median(colds), statistics.median(verifies)
    print(f"{answer['verdict']}; {answer['environment']}; last round: {answer['timings']}")
    print(f"cold pytest  {one:6.2f} s")
    print(f"whole verify {whole:6.2f} s   {whole / one:.1f} cold runs (target {MOST_COLD_RUNS})")
    return int(whole / one > MOST_COLD_RUNS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch")
    parser.add_argument("--rounds", type=int, default=3)
    sys.exit(main(**vars(parser.parse_args())))
