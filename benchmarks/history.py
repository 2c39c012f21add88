"""Score `repair-bot fix` on red states made from a repository's own history.

    python benchmarks/history.py CHECKOUT --python EXE [--pythonpath DIR] [--work DIR]

The interpreter needs pytest and the repository's dependencies, but not the repository itself.
The checkout is cloned, and left alone. A state is one of:

    parent                 a commit that fails a test which its child passes
    without-tests          a commit without its changes to tests
    without-a-source-file  a commit without one of its source files
    without-source         a commit's tests without its source

The bot is told one failing test. A patch has the effect of the people's fix if it edits the same
side (tests, or their product files), its tests pass on their product, and their tests on its.

    same    the bot's patch has that effect
    choice  one of its `choices` has
    missed  neither
    wrong   it said `fixed`, draft or not, with another patch
    broken  a crash or a time-out

`--speed` grades nothing. It divides the time to the bot's answer by that of a cold pytest on the
test, and gives the median over the states where that takes under a second.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from harness import BOT, bot_variables, git, timed
from red_states import KINDS, Clone, RedState, passes, red_states

from fixers.source import is_test_path

MOST_COLD_RUNS = 15


def fixed_in_tests(state: RedState, clone: Clone) -> bool:
    paths = clone.changed(state.commit, state.fix)
    tests = [path for path in paths if is_test_path(path)]
    if state.kind != "parent" or not tests:
        return state.kind == "without-tests"
    return passes(
        state.test, clone.results(clone.mixed(state.commit, state.fix, tests), state.suite)
    )


def has_their_effect(diff: str, state: RedState, clone: Clone) -> bool:
    clone.check_out(state.commit)
    applied = subprocess.run(["git", "apply", "--index"], cwd=clone.path, input=diff.encode())
    if applied.returncode:
        return False
    mine = git(clone.path, "commit-tree", git(clone.path, "write-tree"), "-m", "Patch")
    paths, their_paths = (clone.changed(state.commit, side) for side in (mine, state.fix))
    if fixed_in_tests(state, clone):
        # The product is theirs already, unless they changed that as well.
        product = [path for path in their_paths if not is_test_path(path)]
        results = clone.results(clone.mixed(mine, state.fix, product), state.suite)
        function = state.test.partition("[")[0]
        rows = {id.partition("[")[0]: True for id, passed in results.items() if passed}
        is_cured = results.get(state.test, passes(function, rows))
        return all(map(is_test_path, paths)) and is_cured
    if any(is_test_path(path) or path not in their_paths for path in paths):
        return False
    tests = [path for path in their_paths if is_test_path(path)]
    results = clone.results(clone.mixed(mine, state.fix, tests), state.suite)
    theirs = clone.results(state.fix, state.suite)
    return all(results.get(test) for test, passed in theirs.items() if passed)


def is_the_culprit(commit: str | None, state: RedState, clone: Clone) -> bool:
    """A new test may reveal an older regression: then it fails there, and passes just before."""
    if commit is None or commit == state.culprit:
        return commit is not None

    def passes_on(older: str) -> bool:
        tests = [path for path in clone.changed(older, state.commit) if is_test_path(path)]
        results = clone.results(clone.mixed(older, state.commit, tests), [state.test])
        return passes(state.test, results)

    return passes_on(git(clone.path, "rev-parse", f"{commit}^")) and not passes_on(commit)


def run_bot(state: RedState, clone: Clone, options: argparse.Namespace) -> dict[str, Any]:
    clone.check_out(state.commit)
    command = [*BOT, "fix", state.test, "--json", "--repo", str(clone.path)]
    command += ["--python", clone.python, "--budget", str(options.budget), *options.also]
    command += [f"--pythonpath={root}" for root in clone.pythonpath if (clone.path / root).is_dir()]
    try:
        with tempfile.TemporaryDirectory() as cache:  # No run is taken from an earlier job.
            env = bot_variables(clone.path.parent / "home", machine_cache=cache)
            done = subprocess.run(command, capture_output=True, env=env, timeout=3 * options.budget)
        return json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return {"summary": "No answer in time."}
    except ValueError:
        return {"summary": done.stderr.decode(errors="replace")[-500:]}


def cold_seconds(state: RedState, clone: Clone, bytecode: Path) -> float:
    """As a person would see it: the best of three runs, of which the first writes the bytecode."""
    roots = os.pathsep.join(str(clone.path / root) for root in clone.pythonpath)
    env = os.environ | {"PYTHONPATH": roots, "PYTHONPYCACHEPREFIX": str(bytecode)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [clone.python, "-m", "pytest", "-p", "no:cacheprovider", state.test]
    run = partial(subprocess.run, command, cwd=clone.path, env=env, capture_output=True)
    return min(timed(run)[0] for _ in range(3))


def speed(states: list[RedState], clone: Clone, options: argparse.Namespace) -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as bytecode:
        for state in states:
            seconds, report = timed(run_bot, state, clone, options)
            cold, outcome = cold_seconds(state, clone, Path(bytecode)), report.get("outcome")
            ratios += [seconds / cold] if cold < 1 and outcome else []
            times = f"{seconds / cold:5.1f} = {seconds:5.1f} s / {cold:.2f} s"
            print(f"{times}  {outcome or 'broken':7} {name_of(state)}", flush=True)
    if not ratios:
        sys.exit("No state was answered whose test takes under a second.")
    print(f"median {statistics.median(ratios):.1f} of {len(ratios)} (target {MOST_COLD_RUNS})")
    return int(statistics.median(ratios) > MOST_COLD_RUNS)


def name_of(state: RedState) -> str:
    return f"{state.kind}-{state.fix[:8]}"


def grade(report: dict[str, Any], state: RedState, clone: Clone) -> str:
    if "outcome" not in report:
        return "broken"
    if report["outcome"] == "fixed":
        return "same" if has_their_effect(report["diff"], state, clone) else "wrong"
    diffs = (choice["diff"] for choice in report["choices"])
    return "choice" if any(has_their_effect(diff, state, clone) for diff in diffs) else "missed"


def states_in(work: Path, clone: Clone, options: argparse.Namespace) -> list[RedState]:
    listing = work / "states.json"
    if not listing.exists():
        git(work, "clone", "--quiet", str(options.checkout.resolve()), str(clone.path))
        wanted = {k: options.each * (1 + (k == "without-tests")) for k in options.kind or KINDS}
        head = git(clone.path, "rev-parse", "HEAD")
        found = list(red_states(clone, head, options.commits, wanted, options.whole_suite))
        listing.write_text(json.dumps([asdict(state) for state in found], indent=1))
    return [RedState(**fields) for fields in json.loads(listing.read_text())]


def score(work: Path, options: argparse.Namespace) -> int:
    work.mkdir(parents=True, exist_ok=True)
    clone = Clone(
        work / "clone",
        str(options.python.absolute()),
        options.pythonpath or (".", "src"),
        options.timeout,
    )
    states = [s for s in states_in(work, clone, options) if s.kind in (options.kind or KINDS)]
    if options.list:
        print(dict(Counter(state.kind for state in states)))
        return 0
    states = [s for s in states if any(part in name_of(s) for part in options.only or [""])]
    if options.speed:
        return speed(states, clone, options)
    tally = Counter[str]()
    for state in states:
        name = name_of(state)
        seconds, report = timed(run_bot, state, clone, options)
        (work / f"{name}.json").write_text(json.dumps(report, indent=1))
        result, in_tests = grade(report, state, clone), fixed_in_tests(state, clone)
        is_named = bool(state.culprit) and is_the_culprit(report.get("culprit"), state, clone)
        tally.update(
            {"states": 1, result: 1, "with a culprit": int(bool(state.culprit))}
            | {"culprit named": int(is_named), "fixed in tests": int(in_tests)}
            | {"offered": int(in_tests and result in ("same", "choice"))}
        )
        culprit = "culprit" if is_named else "OTHER" if report.get("culprit") else "-"
        print(f"{result:7}{culprit:8}{seconds:6.1f} s  {name}  {state.test[:90]}", flush=True)
    print(json.dumps(tally))
    holds = (
        tally["culprit named"] >= 0.9 * tally["with a culprit"]
        and tally["offered"] >= 0.5 * tally["fixed in tests"]
        and tally["wrong"] < 0.02 * tally["states"]
    )
    return 0 if holds and not tally["broken"] else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument(
        "--pythonpath", action="append", help="an import root; by default . and src"
    )
    parser.add_argument("--commits", type=int, default=300, help="how far back to look")
    parser.add_argument("--kind", action="append", choices=KINDS, help="only states of this kind")
    parser.add_argument("--each", type=int, default=5, help="of a kind; twice that without-tests")
    parser.add_argument(
        "--whole-suite", action="store_true", help="not only a commit's own test files"
    )
    parser.add_argument("--budget", type=float, default=120, help="seconds for one repair")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one plain pytest")
    parser.add_argument("--also", action="append", default=[], help="a further flag for `fix`")
    parser.add_argument("--only", action="append", help="part of a state's name")
    parser.add_argument("--speed", action="store_true", help="time the answers; grade none")
    parser.add_argument("--list", action="store_true", help="only make the states")
    parser.add_argument(
        "--work", type=Path, help="keeps the states for the next run, and the reports"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return score((options.work or Path(scratch)).absolute(), options)


if __name__ == "__main__":
    sys.exit(main())
