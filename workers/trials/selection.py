"""Resolves tests as people name them to ids that pytest knows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from fixers.errors import BadInput
from fixers.node_ids import file_of
from fixers.source import Source, is_test_path
from workers.trials.harness import Harness


def locate(names: Sequence[str], source: Source) -> dict[str, list[str]]:
    """The ids of each name whose file or folder exists. What follows the path is as written."""
    if bad := [name for name in names if name.startswith("-")]:
        raise BadInput(f"{bad[0]!r} is not a test id: pass pytest options with --suite.")
    places = {
        *source.paths,
        *(str(p) for path in source.paths for p in PurePosixPath(path).parents),
    }
    return {name: ids for name in names if (ids := _locate(name, places, source))}


def match_collected(ids: Sequence[str], harness: Harness) -> dict[str, list[str]]:
    """The collected tests that each id names without their class, or in another letter case."""
    files = tuple(dict.fromkeys(map(file_of, ids)))
    collected = harness.run(harness.trial(tests=files, collect_only=True)).collected
    return {id: [test for test in collected if _names(id, test)] for id in ids}


def _names(id: str, test: str) -> bool:
    wanted = id.partition("::")[2].lower()
    whole = test.lower() if "[" in wanted else test.lower().partition("[")[0]
    return file_of(id) == file_of(test) and f"::{wanted}::" in f"{whole}::"


def _locate(name: str, places: set[str], source: Source) -> list[str]:
    head, bracket, parameters = name.strip().partition("[")
    found = _as_path(head.replace("\\", "/"), places)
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
        if is_test_path(file.path) and definition.search(file.text)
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
