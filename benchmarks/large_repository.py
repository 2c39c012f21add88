"""A one-line repair in a generated repository, beside a cold pytest run of its related tests.

Measured at 5,000 files with 20,000 tests, and at a tenth of that. Exits with 1 if the repair takes
more than 3 cold runs and 30 s, or if its time grows faster than the repository.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import make_repo, timed

MODULES_A_PACKAGE = 50
TESTS_A_MODULE = 8
FACTOR = 10


def module_text(number: int) -> str:
    # Each module builds on the first of its package, so a change there relates to fifty files.
    head = "from .m0 import scale0\n" if number else "import collections\n"
    body = f"scale0(value) + {number}" if number else "value * 2"
    table = (
        ""
        if number
        else "\n\ndef is_table(value):\n    return isinstance(value, collections.abc.Mapping)\n"
    )
    return f"{head}\n\ndef scale{number}(value):\n    return {body}\n{table}"


def tests_text(package: str, number: int) -> str:
    tests = (
        f"\n\ndef test_{n}():\n    assert m{number}.scale{number}({n}) == {2 * n + number}\n"
        for n in range(TESTS_A_MODULE)
    )
    return f"from {package} import m{number}\n{''.join(tests)}"


def generate(repo: Path, files: int) -> None:
    for package in (f"part{n}" for n in range(files // 2 // MODULES_A_PACKAGE)):
        for folder in (repo / package, repo / "tests" / package):
            folder.mkdir(parents=True)
            (folder / "__init__.py").touch()
        for number in range(MODULES_A_PACKAGE):
            (repo / package / f"m{number}.py").write_text(module_text(number))
            (repo / "tests" / package / f"test_m{number}.py").write_text(
                tests_text(package, number)
            )
    (repo / "tests/__init__.py").touch()
    broken = repo / "part0/m0.py"
    broken.write_text(broken.read_text().replace("collections.abc.", "collections."))
    test = "from part0 import m0\n\n\ndef test_table():\n    assert m0.is_table({})\n"
    (repo / "tests/part0/test_table.py").write_text(test)
    make_repo(repo)


def run_module(repo: Path, *args: str) -> str:
    command = [sys.executable, "-B", "-m", *args]
    return subprocess.run(command, cwd=repo, capture_output=True, text=True).stdout


def measure(files: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        generate(repo, files)
        cold, _ = timed(run_module, repo, "pytest", "-q", "-p", "no:cacheprovider", "tests/part0")
        seconds, output = timed(
            run_module, repo, "bot", "fix", "--json", "--python", sys.executable, "test_table"
        )
    report = json.loads(output)
    if report["outcome"] != "fixed":
        sys.exit(report["body"])
    print(f"{files:6} files: repair {seconds:.1f} s, cold run of the related tests {cold:.1f} s")
    return seconds, cold


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    files = parser.parse_args().files
    (small, _), (large, cold) = measure(files // FACTOR), measure(files)
    allowed = 3 * cold + 30
    print(f"The repair took {large / allowed:.2f} of the {allowed:.1f} s allowed.")
    print(f"{FACTOR} times the files took {large / small:.1f} times as long.")
    return int(large > allowed or large > FACTOR * small)


if __name__ == "__main__":
    sys.exit(main())
