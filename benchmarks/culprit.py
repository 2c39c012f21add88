"""The time until `repair-bot fix` names the culprit, against `git bisect run pytest`.

The history is made up: 1,000 commits to a torch package, half of them to the files that the test
runs. One changes a result, so no traceback leads to it. git is told a good commit, the first; the
bot is not. Its time counts from the start of its process. Exits with 1 if the target is missed.
"""

import argparse
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE

from harness import BOT, bot_variables, git, timed

COMMITS, MODULES, FUNCTIONS = 1000, 12, 10
RUN_MODULES = MODULES // 2
TEST = "tests/test_model.py::test_forward"
MOST = 0.2
TEST_FILE = """import torch
from net import {modules}


def test_forward():
    x = torch.arange(8.0)
    y = {calls}
    torch.testing.assert_close(y, x)
"""


def module_text(bodies: list[str]) -> str:
    functions = (f"def step{n}(x):\n    return {body}\n" for n, body in enumerate(bodies))
    return "\n\n".join(["import torch\n", *functions])


def history(age: int) -> Iterator[dict[str, str]]:
    """The files that each commit writes. The culprit lies `age` commits before the last."""
    names, chance = [f"layer{n}" for n in range(MODULES)], random.Random(age)
    bodies = {name: ["torch.clone(x)"] * FUNCTIONS for name in names}
    calls = "x"
    for name in names[:RUN_MODULES]:
        calls = f"{name}.step0({name}.step1({calls}))"
    test = TEST_FILE.format(modules=", ".join(names[:RUN_MODULES]), calls=calls)
    start = {"net/__init__.py": "", "tests/test_model.py": test}
    yield start | {f"net/{name}.py": module_text(bodies[name]) for name in names}
    factors = dict.fromkeys(((name, n) for name in names for n in range(FUNCTIONS)), "")
    for number in range(1, COMMITS):
        name, function = chance.choice(list(factors))
        if number == COMMITS - 1 - age:
            name, function = names[1], 0
            factors[name, function] = " * 2"
        # Later commits go on editing the faulty line, so blame does not give the answer.
        bodies[name][function] = f"torch.add(x, {number} - {number}){factors[name, function]}"
        yield {f"net/{name}.py": module_text(bodies[name])}


def make_history(repo: Path, age: int) -> None:
    stream = []
    for number, files in enumerate(history(age)):
        when = 1_700_000_000 + 3600 * number
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> {when} +0000\n")
        stream.append(f"data <<END\nChange {number}\nEND\n")
        stream += [f"M 644 inline {path}\ndata <<END\n{text}END\n" for path, text in files.items()]
    git(repo, "init", "--quiet", "--initial-branch=main")
    data = "".join(stream).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=data, check=True)
    git(repo, "checkout", "--quiet", "--force", "main")


def bisect(repo: Path, python: str) -> str:
    git(repo, "bisect", "start", "main", f"main~{COMMITS - 1}")
    # The repository's bytecode is trusted by the second and the size, which commits may share.
    git(repo, "bisect", "run", python, "-B", "-m", "pytest", "-p", "no:cacheprovider", TEST)
    found = git(repo, "rev-parse", "refs/bisect/bad")
    git(repo, "checkout", "--quiet", "main")
    return found


def bot(repo: Path, python: str, culprit: str) -> tuple[float, float]:
    """Seconds until it shows the culprit, and the part of them that came before the search."""
    command = [*BOT, "fix", TEST, "--repo", str(repo), "--python", python]
    env, start = bot_variables(repo.parent / "home"), time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=DEVNULL, stderr=PIPE, text=True) as process:
        seconds = before = None
        for line in process.stderr or ():
            if "Looking for the commit" in line:
                before = time.perf_counter() - start
            if culprit[:10] in line:
                seconds = time.perf_counter() - start
                break
        process.send_signal(signal.SIGINT)
        process.communicate()
    return (seconds, before) if seconds and before else sys.exit(f"The bot did not name {culprit}.")


def main(python: str, ages: list[int]) -> int:
    ratios = []
    subprocess.run([python, "-c", "import pytest, torch"], check=True)  # Fills the disk's cache.
    for age in ages:
        with tempfile.TemporaryDirectory() as folder:
            repo = Path(folder, "repo")
            repo.mkdir()
            make_history(repo, age)
            plain, found = timed(bisect, repo, python)
            if found != git(repo, "rev-parse", f"main~{age}"):
                sys.exit(f"git bisect named {found}, which is not the culprit.")
            seconds, before = bot(repo, python, found)
        ratios.append(seconds / plain)
        times = f"{ratios[-1]:.2f} = {seconds:.1f} s / {plain:.1f} s"
        alone = f"{(seconds - before) / plain:.2f} without starting and reproducing"
        print(f"{age:4} commits ago: {times}; {alone}", flush=True)
    print(f"median {statistics.median(ratios):.2f} (target {MOST})")
    return int(statistics.median(ratios) > MOST)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch")
    parser.add_argument(
        "--ages", type=int, nargs="+", default=[20, 300, 800], help="commits since the culprit"
    )
    sys.exit(main(**vars(parser.parse_args())))
