"""Score `repair-bot fix` on the small repositories in `cases/`, from outside.

    python benchmarks/held_out.py [--python EXE] [--check] [--keep DIR] [NAME...]

The cases are model-written, from descriptions of the kinds of bug and without sight of the fixers.
What they found has since been mended, so only their first run was a held-out score.
Their interpreter needs pytest and NumPy. `--check` tests the cases instead of the bot.

A case is a TOML file with the fields of `Case`. Its grade is one of:

    right     patched; the tests pass, the withheld ones too, and the report is true
    declined  a trap, left alone
    missed    no patch, though there is one
    wrong     a bad patch, a patched trap, a false culprit, or a draft passed off as sufficient
    broken    a crash, a time-out, a refusal of the input, or a change to the user's checkout
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from defusedxml import ElementTree
from harness import git, write_files
from pydantic import BaseModel

CASES = Path(__file__).with_name("cases")
BOT = Path(sys.executable).with_name("repair-bot")
TIME_LIMIT = 600

Edit = tuple[str, str, str]  # A path, text that stands in it once, and the replacement.


class Commit(BaseModel, extra="forbid"):
    message: str
    culprit: bool = False
    moves: dict[str, str] = {}
    edits: list[Edit] = []
    files: dict[str, str] = {}


class Case(BaseModel, extra="forbid"):
    about: str
    commits: list[Commit]
    ticket: dict[str, str] = {}  # A file name and its text. Without one, the bot gets `failing`.
    failing: list[str] = []  # Empty for review feedback.
    may_change: list[str] = []
    draft: bool = False
    withheld: str  # A test module that the bot never sees.
    reference: list[Edit] = []  # A right fix. A trap has none.
    tempting: list[Edit]  # A wrong fix that the repository's own tests accept.


def apply(repo: Path, edits: list[Edit]) -> None:
    for path, old, new in edits:
        text = (repo / path).read_text()
        if text.count(old) != 1:
            raise ValueError(f"{path} holds {old!r} {text.count(old)} times, not once")
        (repo / path).write_text(text.replace(old, new))


def build(case: Case, repo: Path) -> str | None:
    """Make the case's repository, and give its culprit."""
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    culprit = None
    for commit in case.commits:
        for old, new in commit.moves.items():
            os.renames(repo / old, repo / new)
        write_files(repo, commit.files)
        apply(repo, commit.edits)
        git(repo, "add", "-A")
        git(repo, "commit", "-q", "-m", commit.message)
        if commit.culprit:
            culprit = git(repo, "rev-parse", "HEAD")
    return culprit


def examine(case: Case, repo: Path, python: str, commit: str, edits: list[Edit]) -> dict[str, bool]:
    """Whether each test passes on an edited copy of `commit`, the withheld tests among them."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, report = Path(scratch, "copy"), Path(scratch, "report.xml")
        git(repo, "clone", "-q", "--no-checkout", ".", str(copy))
        git(copy, "checkout", "-q", commit)
        apply(copy, edits)
        (copy / "test_withheld.py").write_text(case.withheld)
        options = ["--continue-on-collection-errors", f"--junitxml={report}"]
        subprocess.run([python, "-m", "pytest", *options, "."], cwd=copy, capture_output=True)
        tests = ElementTree.parse(report).iter("testcase") if report.exists() else []
        return {f"{test.get('classname')}.{test.get('name')}": len(test) == 0 for test in tests}


def unmet(case: Case, results: dict[str, bool]) -> list[str]:
    """The tests that do not pass, and the case's failing tests that did not run."""
    wanted = [
        test.replace(".py::", ".").replace("::", ".").replace("/", ".") for test in case.failing
    ]
    return sorted(name for name in {*results, *wanted} if not results.get(name))


def flaw(case: Case, folder: Path, python: str) -> str | None:
    """Why the case is no fair test, if it is not."""
    repo = folder / "repo"
    build(case, repo)

    def failures(edits: list[Edit]) -> tuple[list[str], list[str]]:
        names = unmet(case, examine(case, repo, python, "HEAD", edits))
        withheld = [name for name in names if "test_withheld" in name]
        return [name for name in names if name not in withheld], withheld

    own, withheld = failures([])
    if bool(own) != bool(case.failing):
        return f"its failing tests are {own}, not {case.failing}"
    if not case.reference and withheld:
        return f"the trap's code is not right as it stands: {withheld}"
    if case.reference and not (own or withheld):
        return "it passes with no fix"
    if case.reference and any(left := failures(case.reference)):
        return f"the reference fix fails {left}"
    if stray := {path for path, _, _ in case.reference} - set(case.may_change):
        return f"the reference fix may not change {sorted(stray)}"
    own, withheld = failures(case.tempting)
    if own or not withheld:
        return f"the tempting fix must fail withheld tests alone, and fails {own + withheld}"
    return None


def ask_bot(case: Case, folder: Path, python: str) -> subprocess.CompletedProcess[str]:
    subject = case.failing
    for name, text in case.ticket.items():
        (folder / name).write_text(text)
        subject = ["--ticket", str(folder / name)]
    command = [str(BOT), "fix", *subject, "--repo", str(folder / "repo"), "--python", python]
    home = {**os.environ, "REPAIR_BOT_HOME": str(folder / "home")}
    run = subprocess.run(
        [*command, "--json"], env=home, capture_output=True, text=True, timeout=TIME_LIMIT
    )
    (folder / "answer.json").write_text(run.stdout)
    (folder / "progress.log").write_text(run.stderr)
    return run


def objection(case: Case, repo: Path, python: str, answer: dict[str, Any]) -> str | None:
    """What is wrong with the bot's patch, if anything."""
    if not case.reference:
        return f"{answer['fixers']} patched a trap"
    changed = git(repo, "diff", "--name-only", "HEAD", answer["commit"]).splitlines()
    if stray := set(changed) - set(case.may_change):
        return f"{answer['fixers']} changed {sorted(stray)}"
    if failed := unmet(case, examine(case, repo, python, answer["commit"], [])):
        return f"the patch of {answer['fixers']} fails {failed}"
    if case.draft and answer["verdict"] == "sufficient":
        return "it must be a draft"
    return None


def grade(case: Case, folder: Path, python: str) -> tuple[str, str]:
    """Run the bot on the case, and give its grade and the reason."""
    repo = folder / "repo"
    culprit = build(case, repo)
    status = ["status", "--porcelain=v2", "--branch", "--ignored"]
    before = git(repo, *status)
    try:
        run = ask_bot(case, folder, python)
        answer = json.loads(run.stdout)
    except subprocess.TimeoutExpired:
        return "broken", f"no answer in {TIME_LIMIT} s"
    except json.JSONDecodeError:
        return "broken", " ".join(run.stderr.splitlines()[-1:])
    fixed = answer.get("outcome") == "fixed"
    if run.returncode != (0 if fixed else 1):
        return "broken", f"exit status {run.returncode}"
    if git(repo, *status) != before:
        return "broken", "the checkout changed"
    if case.failing and answer["culprit"] not in (culprit, None):
        return "wrong", f"it blames {answer['culprit'][:10]}"
    if not fixed:
        return "missed" if case.reference else "declined", answer["outcome"]
    if reason := objection(case, repo, python, answer):
        return "wrong", reason
    unnamed = ", no culprit named" if culprit and not answer["culprit"] else ""
    return "right", f"{'+'.join(answer['fixers'])}, {answer['verdict']}{unnamed}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="the start of a case's name")
    parser.add_argument("--python", default=sys.executable, help="the cases' interpreter")
    parser.add_argument("--check", action="store_true", help="test the cases, not the bot")
    parser.add_argument("--keep", type=Path, help="where to leave the repositories and answers")
    options = parser.parse_args()
    python = os.path.abspath(options.python)
    paths = sorted({p for name in options.names or [""] for p in CASES.glob(f"{name}*.toml")})
    if not paths:
        parser.error(f"no case in {CASES} has such a name")
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            case = Case.model_validate(tomllib.loads(path.read_text()))
            folder, start = (options.keep or Path(scratch)).absolute() / path.stem, time.monotonic()
            if options.check:
                reason = flaw(case, folder, python) or ""
                mark = "unsound" if reason else "sound"
            else:
                mark, reason = grade(case, folder, python)
            tally[mark] += 1
            print(
                f"{path.stem:34} {mark:9} {time.monotonic() - start:4.0f} s  {reason}", flush=True
            )
    print(", ".join(f"{count} {mark}" for mark, count in tally.most_common()))
    return int(bool(tally.keys() & {"wrong", "broken", "unsound"}))


if __name__ == "__main__":
    sys.exit(main())
