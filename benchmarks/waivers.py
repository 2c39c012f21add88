"""A sweep beside a cold pytest for each run, and a long list beside a list of one line.

Exits with 1 if a target is missed, or if the sweep keeps other waivers than the two flaky ones.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BOT, make_repo, timed

from bot.settings.sweep import SweepOptions

SWEEP_TARGET = 8
LIST_TARGET = 2
PER_FILE = 10
STEADY = """
def test_{n}():
    x = torch.rand({n} + 2, 8)
    assert torch.allclose(x.softmax(-1).sum(-1), torch.ones({n} + 2))
"""
FLAKY = {
    "test_rand": "assert torch.rand(1).item() < 0.5",
    "test_set_order": "assert list({'keys', 'values'}) == ['keys', 'values']",
}


def run(*command: object, cwd: Path) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def bot(*args: object, cwd: Path) -> tuple[float, str]:
    return timed(run, *BOT, "waivers", *args, "--json", cwd=cwd)


def sweep(repo: Path, tests: int, samples: int) -> bool:
    bodies = {f"test_{n}": STEADY.format(n=n) for n in range(tests - len(FLAKY))}
    bodies |= {name: f"\ndef {name}():\n    {body}\n" for name, body in FLAKY.items()}
    files, ids = {}, []
    for n, (name, body) in enumerate(bodies.items()):
        path = f"test_part{n // PER_FILE}.py"
        files[path] = files.get(path, "import torch\n") + body
        ids.append(f"{path}::{name}")
    make_repo(repo, files | {"waives.txt": "".join(f"{id} SKIP (bug 1)\n" for id in ids)})

    # The cold runs share the cores as the sweep's do.
    cores, runs = os.cpu_count() or 1, tests * SweepOptions().passes
    cold = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", ids[0])
    run(*cold, cwd=repo)
    with ThreadPoolExecutor(cores) as pool:
        commands = [cold] * samples * cores
        sampled, _ = timed(lambda: list(pool.map(lambda words: run(*words, cwd=repo), commands)))
    baseline = sampled / (samples * cores) * runs

    took, output = bot("clean", "--python", sys.executable, "--budget", 3600, cwd=repo)
    kept = {row["test"].partition("::")[2]: row["why"] for row in json.loads(output)["kept"]}
    print(f"sweep of {tests} torch tests, {runs} runs, {cores} at once: {took:.0f} s")
    print(f"a cold pytest for each run, from {samples * cores} samples: {baseline:.0f} s")
    print(f"{baseline / took:.1f} times faster (target {SWEEP_TARGET})")
    for name, why in kept.items():
        print(f"kept {name}: {why}")
    is_right = kept.keys() == FLAKY.keys() and all("flaky" in why for why in kept.values())
    return is_right and baseline / took >= SWEEP_TARGET


def listing(repo: Path, lines: int) -> bool:
    line = "full:H100/e2e/test_{n}.py::TestModel::test_it[tp:4-fp8={n}] SKIP (https://bugs/{n})\n"
    long = "".join(line.format(n=n) for n in range(lines))
    make_repo(repo, {"one.txt": line.format(n=0), "long.txt": long})
    rounds = [[bot("list", name, cwd=repo) for name in ("one.txt", "long.txt")] for _ in range(7)]
    one, many = (statistics.median(took for took, _ in side) for side in zip(*rounds, strict=True))
    print(f"list of 1 line: {one:.2f} s; of {lines:,}: {many:.2f} s")
    print(f"{many / one:.1f} times as long (target {LIST_TARGET})")
    return len(json.loads(rounds[0][1][1])) == lines and many / one <= LIST_TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=100, help="0 leaves the sweep out")
    parser.add_argument("--samples", type=int, default=5, help="cold runs for each core")
    parser.add_argument("--lines", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        met = [
            listing(Path(first), args.lines),
            not args.tests or sweep(Path(second), args.tests, args.samples),
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
