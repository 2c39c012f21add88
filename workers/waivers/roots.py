"""Translates between the ids of a test list and those that start at the repository's root."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from fixers.frozen import Frozen
from fixers.node_ids import file_of, without_parameters
from fixers.source import Source
from workers.waivers.ci_ids import without_stage, wrapped_entry
from workers.waivers.entry import IGNORE


class Selection(Frozen):
    """What to give pytest at the repository's root."""

    tests: tuple[str, ...]
    args: tuple[str, ...] = ()
    """Only `-k` and `-m`, each with its expression, and `--ignore=PATH`."""
    missing: tuple[str, ...] = ()
    """The ids, as written, whose file or folder is not in the repository."""


class Roots:
    """The folders that a list's ids start from: the given ones, or else those that fit best."""

    def __init__(
        self, source: Source, given: Sequence[str], list_path: str, ids: Sequence[str]
    ) -> None:
        self._source = source
        self._given = [posixpath.normpath(root).strip("/").removeprefix("./") for root in given]
        self._list_path = list_path
        self._ids = ids

    def selection(self, targets: Sequence[str], args: Sequence[str] = ()) -> Selection:
        found = {target: self.resolve(target) for target in targets}
        return Selection(
            tests=tuple(test for test in found.values() if test),
            args=tuple(map(self._argument, args)),
            missing=tuple(target for target, test in found.items() if not test),
        )

    def resolve(self, target: str) -> str | None:
        """A list's id from the repository's root; None if its path is not tracked."""
        if (inner := wrapped_entry(target)) and len(inner.targets) == 1 and not inner.args:
            return self.resolve(inner.targets[0])
        if not (fitting := self._fitting(file_of(target))):
            target = without_stage(target)
            fitting = self._fitting(file_of(target))
        if len(fitting) > 1 and not self._given:
            fitting = [
                max(fitting, key=lambda root: (self._defines(root, target), self._rank(root)))
            ]
        return _join(fitting[0], target) if fitting else None

    def shorten(self, node_id: str) -> str:
        """A root-relative id as this list would write it."""
        for root in self._given or self._used:
            short = node_id.removeprefix(_join(root, ""))
            if _join(root, short) == node_id and self.resolve(short) == node_id:
                return short
        return node_id

    def _argument(self, arg: str) -> str:
        path = self.resolve(arg.removeprefix(IGNORE)) if arg.startswith(IGNORE) else None
        return IGNORE + path if path else arg

    def _fitting(self, path: str) -> list[str]:
        tracked = self._by_name.get(path.rpartition("/")[2], set())
        if self._given:
            return [root for root in (*self._given, ".") if _join(root, path) in tracked]
        inside = (found for found in tracked if f"/{found}".endswith(f"/{path}"))
        return [found.removesuffix(path).rstrip("/") or "." for found in inside]

    def _defines(self, root: str, target: str) -> bool:
        path, *names = without_parameters(_join(root, target)).split("::")
        return path in self._source and all(name in self._source[path].text for name in names)

    def _rank(self, root: str) -> tuple[int, bool, int, int, str]:
        shared = posixpath.commonpath([root, self._list_path])
        return self._votes[root], root == ".", len(shared), -len(root), root

    @cached_property
    def _used(self) -> list[str]:
        """The roots of the list's own ids, the longest first."""
        found = ((self.resolve(target), target) for target in self._ids)
        used = {test.removesuffix(target).rstrip("/") or "." for test, target in found if test}
        return sorted(used, key=len, reverse=True)

    @cached_property
    def _votes(self) -> Counter[str]:
        paths = {file_of(target) for target in self._ids}
        return Counter(root for path in paths for root in self._fitting(path))

    @cached_property
    def _by_name(self) -> dict[str, set[str]]:
        """Tracked files and folders by their last part."""
        index: dict[str, set[str]] = defaultdict(set)
        for tracked in self._source.paths:
            path = tracked
            while path:
                folder, _, name = path.rpartition("/")
                if path in index[name]:
                    break
                index[name].add(path)
                path = folder
        return index


def _join(root: str, path: str) -> str:
    return path if root == "." else f"{root}/{path}"
