"""Resolves tests as people name them to ids that pytest knows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from fixers.errors import BadInput
from fixers.node_ids import file_of, holds
from fixers.source import Source, is_test_path
from fixers.wording import listing
from workers.failures.faults import pass_variables
from workers.git import Change
from workers.runner.trial import Run
from workers.trials.harness import Harness
from workers.waivers.ci_ids import without_stage, wrapped_entry
from workers.waivers.roots import Roots, Selection


def named_tests(harness: Harness, patched: Source | None = None) -> list[str]:
    """The ids that the request names, or else those that its bug's waiver lines do."""
    names, waivers = harness.request.tests, harness.waivers
    wrappers = {name: entry for name in names if (entry := wrapped_entry(name))}
    plain = [name for name in names if name not in wrappers]
    located = (locate(plain, patched) if patched else {}) | locate(plain, harness.source)
    tests = [test for ids in located.values() for test in ids]
    for name, entry in wrappers.items():
        roots = Roots(harness.source, harness.request.waivers.roots, "", entry.targets)
        if (selection := roots.selection(entry.targets, entry.args)).tests:
            located[name] = list(selection.tests)
            # A wrapper only repeats the failures of its own tests.
            if not any(holds(outer, test) for outer in selection.tests for test in tests):
                tests += _selected(selection, harness)
    for waiver in waivers.of_bug if waivers.file and not tests else ():
        assert waivers.file
        tests += _selected(waivers.file.selection(waiver), harness)
    if names and not tests:
        raise no_such_test(names)
    note_unknown([name for name in names if name not in located], harness)
    return list(dict.fromkeys(tests))


def _selected(selection: Selection, harness: Harness) -> Sequence[str]:
    if not (selection.tests and selection.args):
        return selection.tests
    listed = harness.trial(tests=selection.tests, args=selection.args, collect_only=True)
    return harness.run(listed).collected or selection.tests


def run_named(
    tests: Sequence[str],
    harness: Harness,
    changes: Sequence[Change] = (),
    timeout: float | None = None,
) -> tuple[tuple[str, ...], Run]:
    """Run `tests` with their waivers lifted. Also gives their ids as pytest spells them.

    An id that names no test is dropped, unless there are `changes`, which may have deleted it.
    """

    def run_once(ids: Sequence[str]) -> Run:
        harness.waivers.lift_for(ids)
        trial = harness.trial([*changes, *harness.waivers.lifted], tests=ids, timeout=timeout)
        run = harness.run(trial)
        if lacking := [name for names in run.lacking.values() for name in names]:
            harness.notes.append(pass_variables(list(dict.fromkeys(lacking))))
        return run

    run = run_once(tests)
    if not run.unmatched:
        return tuple(tests), run
    files = tuple(dict.fromkeys(map(file_of, run.unmatched)))
    collected = harness.run(harness.trial(changes, tests=files, collect_only=True)).collected
    found = [test for test in tests if test not in run.unmatched]
    unknown: list[str] = []
    for id in run.unmatched:
        matching = [test for test in collected if _names(id, test)]
        (found if matching or changes else unknown).extend(matching or [id])
    if not found:
        raise no_such_test(unknown)
    note_unknown(unknown, harness)
    ids = tuple(dict.fromkeys(found))
    return ids, run_once(ids)


def no_such_test(names: Sequence[str]) -> BadInput:
    return BadInput(
        f"No committed test matches {names[0]!r}: `pytest --collect-only -q` lists the ids."
    )


def note_unknown(names: Sequence[str], harness: Harness) -> None:
    if names:
        harness.notes.append(f"Not run, as no committed test matches: {listing(names)}.")


def locate(names: Sequence[str], source: Source) -> dict[str, list[str]]:
    """The ids of each name whose file or folder exists. What follows the path is as written."""
    if bad := [name for name in names if name.startswith("-")]:
        raise BadInput(f"{bad[0]!r} is not a test id: pass pytest options with --suite.")
    paths = [*source.paths, *source.links]
    places = {*paths, *(str(p) for path in paths for p in PurePosixPath(path).parents)}
    return {name: ids for name in names if (ids := _locate(name, places, source))}


def _names(id: str, test: str) -> bool:
    """Whether `id` names a collected test without its class, or in another letter case."""
    wanted = id.partition("::")[2].lower()
    whole = test.lower() if "[" in wanted else test.lower().partition("[")[0]
    return file_of(id) == file_of(test) and f"::{wanted}::" in f"{whole}::"


def _locate(name: str, places: set[str], source: Source) -> list[str]:
    head, bracket, parameters = name.strip().partition("[")
    path = head.replace("\\", "/")
    found = _as_path(path if file_of(path) in places else without_stage(path), places)
    # A bare word is a function or class if there is one, and only then a file or folder.
    if not found or (head.isidentifier() and head not in places):
        found = _as_definition(head, source) or found
    return [id + bracket + parameters for id in found]


def _as_path(head: str, places: set[str]) -> list[str]:
    for path, inside in _readings(head):
        if found := _paths_like(path, places):
            # An error in a `conftest.py` shows in every test under its folder.
            found = [re.sub(r"(^|/)conftest\.py$", "", place) or "." for place in found]
            return ["::".join([place, *inside]) for place in found]
    return []


def _as_definition(head: str, source: Source) -> list[str]:
    inside = re.split(r"::|\.", head)
    if "py" in inside or not all(part.isidentifier() for part in inside):
        return []
    definition = re.compile(rf"^\s*(?:async\s+)?(?:def|class)\s+{inside[-1]}\b", re.MULTILINE)
    return [
        "::".join([file.path, *inside])
        for file in source.mentioning(inside[-1])
        if (file.is_test or is_test_path(file.path)) and definition.search(file.text)
    ]


def _readings(head: str) -> Iterator[tuple[str, list[str]]]:
    """A name as a path and the nodes inside it: pytest's form, then JUnit's dotted one."""
    path, *inside = head.split("::")
    yield path, inside
    if not path.endswith(".py"):
        parts = re.split(r"[./]", path)
        for cut in range(len(parts), 0, -1):
            yield "/".join(parts[:cut]) + ".py", [*parts[cut:], *inside]


def _paths_like(written: str, places: set[str]) -> list[str]:
    """Tracked paths that a path names from the root, from a test folder or on another machine."""
    path = str(PurePosixPath(written))
    if path in places:
        return [path]
    path = re.sub(r"^(\.\./)+", "", path)
    if longer := sorted(place for place in places if place.endswith(f"/{path}")):
        return longer
    shorter = [place for place in places if path.endswith(f"/{place}") and is_test_path(place)]
    return [max(shorter, key=len)] if shorter else []
