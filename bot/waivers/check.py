"""`waivers check`: lines that cannot be read, duplicates, and tests that no longer exist."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from bot.local.checkout import Checkout
from bot.local.session import local_host
from bot.waivers.work_tree import WorkTree
from fixers.errors import BadInput
from fixers.node_ids import file_of, holds, without_parameters
from fixers.wording import listing
from workers.git import changes_of
from workers.retest.platforms import is_platform_of
from workers.runner.guest.selection import scope_of
from workers.runner.runner import run_tests
from workers.runner.trial import Run, RunRequest, Runs
from workers.waivers.file import NAME, WaiverFile
from workers.waivers.inventory import Inventory


class Problem(NamedTuple):
    path: str
    line: int
    kind: Literal["malformed", "duplicate", "missing", "note"]
    """A note needs no mending."""
    why: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.kind}: {self.why}"


def check_work_tree(
    tree: WorkTree,
    collect: bool,
    python: str | None,
    pythonpath: Sequence[str] | None,
    env: Sequence[str] | None = None,
) -> list[Problem]:
    """A file outside any checkout has no tests to look for."""
    file = tree.inventory.file
    if file is None:
        raise BadInput(
            f"{tree.root} has no {NAME}: name the waiver file, "
            "or set `waivers.file` in .repair-bot.toml."
        )
    problems = [Problem(file.path, flaw.line, "malformed", flaw.why) for flaw in file.flaws]
    problems += _duplicates(file)
    if tree.is_checkout:
        problems += _missing_files(file)
        if collect and (files := _files_to_collect(file)):
            runs = _collect(files, tree, Checkout.open(tree.root, python, pythonpath), env)
            problems += _missing_tests(file, tree.inventory, runs.runs[0], runs.environment.gpu)
    return sorted(problems)


def _duplicates(file: WaiverFile) -> Iterator[Problem]:
    seen: dict[object, dict[frozenset[str], int]] = {}
    for waiver in file.waivers:
        scope, bugs = waiver.platform and waiver.platform.upper(), frozenset(waiver.bugs)
        earlier = seen.setdefault((scope, waiver.targets, waiver.args, waiver.switches_off), {})
        if bugs in earlier:
            yield Problem(file.path, waiver.line, "duplicate", f"it repeats line {earlier[bugs]}")
        elif earlier:
            why = f"line {next(iter(earlier.values()))} waives the same test, under another bug"
            yield Problem(file.path, waiver.line, "note", why)
        earlier.setdefault(bugs, waiver.line)


def _missing_files(file: WaiverFile) -> Iterator[Problem]:
    for waiver in file.waivers:
        if missing := file.selection(waiver).missing:
            why = f"there is no file for {listing(missing)}"
            yield Problem(file.path, waiver.line, "missing", why)


def _files_to_collect(file: WaiverFile) -> tuple[str, ...]:
    tests = (test for waiver in file.waivers for test in file.selection(waiver).tests)
    return tuple(dict.fromkeys(file_of(test) for test in tests if "::" in test))


def _collect(
    files: tuple[str, ...], tree: WorkTree, checkout: Checkout, env: Sequence[str] | None
) -> Runs:
    changes = {change.path: change for change in tree.uncommitted()}
    changes |= {change.path: change for change in changes_of(tree.inventory.lifted())}
    request = RunRequest(
        project=checkout.project(),
        commit=checkout.head,
        changes=tuple(changes.values()),
        tests=files,
        collect_only=True,
        cold=True,
    )
    with local_host(env=env) as host:
        return run_tests(request, host)


def _missing_tests(
    file: WaiverFile, inventory: Inventory, run: Run, gpu: str | None
) -> Iterator[Problem]:
    # Collecting gives a result only for a file, or a folder's conftest.py, that fails or skips.
    unseen = [scope_of(file_of(result.test)) for result in run.results]
    known = {name for test in run.collected for name in _names_of(test)}
    for waiver in file.waivers:
        for test in file.selection(waiver).tests:
            path = file_of(test)
            if test == path or test in known:
                continue
            if run.obstacle or run.timed_out or any(holds(scope, path) for scope in unseen):
                why = f"not checked. {run.obstacle or f'`{path}` cannot be imported here.'}"
                yield Problem(file.path, waiver.line, "note", why)
            elif _is_gone(test, known, inventory, waiver.applies_to(gpu, is_platform_of)):
                yield Problem(file.path, waiver.line, "missing", f"pytest finds no test `{test}`")


def _names_of(test: str) -> list[str]:
    """The id, and those of its function and classes."""
    parts = without_parameters(test).split("::")
    return [test, *("::".join(parts[:end]) for end in range(2, len(parts) + 1))]


def _is_gone(test: str, known: Collection[str], inventory: Inventory, is_for_here: bool) -> bool:
    if without_parameters(test) in known:
        # Another platform may have other parameters.
        return is_for_here
    return not inventory.defines(test)
