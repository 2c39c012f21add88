"""Time and memory to read a ticket or a CI report, at a usual size and at ten times that.

Triage is also measured with ten times the failures and ten times the waivers. Each is measured in a
fresh process. Exits with 1 if either grows faster than the input.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from bot.tickets.read import load, load_ticket
from bot.triage.digest import triage
from bot.triage.reports import read_run
from bot.triage.waived import TriageWaivers
from fixers.source import Source

FACTOR = 10
ALLOWED = 1.5 * FACTOR
FAIL_EVERY = 500
FAILURES, WAIVERS = 1200, 4800


def log_lines() -> Iterator[str]:
    stamp = "[2026-01-02T03:04:05.678Z] "
    for n in count():
        test = f"tests/test_{n // 100}.py::test_case[{n}]"
        yield f"{stamp}INFO rank 0 loaded {n} tensors from the café\n"
        yield f"{stamp}{test} \x1b[32mPASSED\x1b[0m\n"
        if n % FAIL_EVERY == 0:
            yield f"{stamp}FAILED {test}x - KeyError: 'key{n % 7}'\n"


def junit_lines() -> Iterator[str]:
    for n in count():
        error = f"KeyError: 'key{n % 7}'"
        failure = f'<failure message="{error}">a.py:3: in f\nE   {error}</failure>'
        inner = failure if n % FAIL_EVERY == 0 else "<system-out>loaded</system-out>"
        yield f'<testcase classname="tests.test_a" name="test_b[{n}]">{inner}</testcase>\n'


def write(path: Path, megabytes: float) -> None:
    is_xml = path.suffix == ".xml"
    with path.open("w", encoding="utf-8") as file:
        size = file.write("<testsuite>" if is_xml else "")
        for line in junit_lines() if is_xml else log_lines():
            if (size := size + file.write(line)) > megabytes * 1e6:
                break
        file.write("</testsuite>" if is_xml else "")


def triage_with_waivers(times: int) -> object:
    """All in one file, and half of the failures are waived."""
    test = "tests/test_a.py::test_b[{}]".format
    waives = (f"full:H100/{test(2 * n)} SKIP (https://bugs/{n})\n" for n in range(times * WAIVERS))
    log = (f"FAILED {test(n)} - KeyError: 'key{n % 7}'\n" for n in range(times * FAILURES))
    source = Source.of({"tests/test_a.py": "", "tests/waives.txt": "".join(waives)})
    run = read_run("".join(log).encode(), "log")
    return triage([run], TriageWaivers(source, bug="1"), gpu="H100").waiver_lines


TASKS: dict[str, Callable[[str], object]] = {
    "ticket": lambda path: load_ticket(path).tests,
    "triage": lambda path: triage([read_run(*load(path))]).groups,
    "waivers": lambda times: triage_with_waivers(int(times)),
}


def measure(task: str, given: str) -> None:
    """Print the CPU seconds and the megabytes that the task adds to start-up."""
    unit = 1e6 if sys.platform == "darwin" else 1e3
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    found = TASKS[task](given)
    assert found, "nothing was read"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([time.process_time() - start, (peak - memory) / unit]))


def growth_of(label: str, task: str, given: list[str]) -> list[float]:
    """Print a row, and return its two ratios."""
    commands = ([sys.executable, __file__, "--measure", task, one] for one in given)
    small, large = (json.loads(subprocess.check_output(command)) for command in commands)
    growth = [big / max(little, 1e-3) for little, big in zip(small, large, strict=True)]
    sizes = [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in (small, large)]
    print(f"| {' | '.join([label, *sizes, *(f'{ratio:.1f}x' for ratio in growth)])} |", flush=True)
    return growth


def main(megabytes: float) -> int:
    print(f"| Reading | Once | {FACTOR} times that | Time | Memory |")
    print("|---|--:|--:|--:|--:|")
    label = f"triage, {FAILURES} failures and {WAIVERS} waivers"
    ratios = growth_of(label, "waivers", ["1", str(FACTOR)])
    with tempfile.TemporaryDirectory() as folder:
        for form in ("log", "xml"):
            paths = [Path(folder, f"{times}.{form}") for times in (1, FACTOR)]
            for path in paths:
                write(path, int(path.stem) * megabytes)
            for task in ("ticket", "triage"):
                ratios += growth_of(f"{task}, {megabytes:g} MB of {form}", task, [*map(str, paths)])
    return int(max(ratios) > ALLOWED)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="the smaller size")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.exit(measure(*options.measure) if options.measure else main(options.megabytes))
