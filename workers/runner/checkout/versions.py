"""Puts together the tree that a trial runs on: tracked files, changes and built files."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from fixers.errors import BadInput
from workers.git import Change
from workers.runner.checkout import built, layout, pytest_roots
from workers.runner.checkout.files import ProjectFiles
from workers.runner.checkout.trees import Listing, folders_of
from workers.runner.errors import Declined
from workers.runner.options import RunnerOptions

SETUP_PACKAGES = ".repair-bot-packages"
"""The folder of the tree that `pip install` writes to in a `setup` command."""


class CodeVersion(NamedTuple):
    """The code under test: a commit with its changes and built files."""

    listing: Listing
    paths: frozenset[str]
    """Its files and folders."""
    roots: Sequence[str]
    own_names: Mapping[str, str]
    importable: frozenset[str]
    """Every top-level name that could come from this tree, given some `sys.path`."""
    obstacle: str | None
    pytest_files: Listing
    """The files that hold pytest's settings."""
    native_key: str
    """The same for two trees only if they would compile the same native code."""

    @property
    def pytest_roots(self) -> list[str]:
        return pytest_roots.roots_of(self.pytest_files)


class CodeVersions:
    def __init__(
        self,
        files: ProjectFiles,
        options: RunnerOptions,
        editable_roots: Sequence[str],
        build: Callable[[Listing], Listing],
    ) -> None:
        self._files, self._options, self._build = files, options, build
        self._editable_roots = editable_roots
        self._lock = threading.Lock()
        self._cached = lru_cache(maxsize=6)(self._assemble)

    def get(self, commit: str, changes: tuple[Change, ...]) -> CodeVersion:
        with self._lock:
            return self._cached(commit, changes)

    def _assemble(self, commit: str, changes: tuple[Change, ...]) -> CodeVersion:
        tracked = self._files.listing(commit, changes)
        roots = layout.import_roots(tracked, self._options.pythonpath)
        roots += [root for root in self._editable_roots if root not in roots]
        outputs: Listing = {}
        obstacle = None
        try:
            outputs = self._outputs(tracked)
        except Declined as reason:
            obstacle = str(reason)
        listing = {**_without_clashes(outputs, tracked), **tracked}
        paths = frozenset({".", *listing, *folders_of(listing)})
        own_names, importable = layout.own_names(tracked, roots), layout.importable(listing)
        settings = pytest_roots.settings_files(tracked)
        native = built.matching(tracked, self._options.native_sources)
        inline = [change.content for change in changes if b"load_inline" in (change.content or b"")]
        key = hashlib.sha256(repr((sorted(native.items()), inline)).encode()).hexdigest()[:16]
        return CodeVersion(listing, paths, roots, own_names, importable, obstacle, settings, key)

    def _outputs(self, tracked: Listing) -> Listing:
        if self._options.setup and not self._options.prefer_built:
            return self._build(tracked)
        if self._options.setup and not any(map(built.is_compiled, self._carried)):
            return {**self._carried, **self._build(tracked)}
        return self._carried_to(tracked)

    @cached_property
    def _head(self) -> Listing:
        try:
            return self._files.listing(self._files.resolve("HEAD"))
        except BadInput:
            return {}

    @cached_property
    def _carried(self) -> Listing:
        checkout = self._files.checkout
        return built.carried(checkout, self._head, self._options.carry) if checkout else {}

    def _carried_to(self, tracked: Listing) -> Listing:
        compiled = next(filter(built.is_compiled, self._carried), None)
        sources = self._options.native_sources
        if compiled and built.matching(tracked, sources) != built.matching(self._head, sources):
            raise Declined(
                f"`{compiled}` was built from other native sources than this commit's: "
                "set `runner.setup` to a command that builds it."
            )
        return self._carried


def _without_clashes(outputs: Listing, tracked: Listing) -> Listing:
    """The outputs that neither replace a tracked folder nor lie beneath a tracked file or link."""
    folders = folders_of(tracked) if outputs else set()
    blocked = tuple(f"{path}/" for path in folders_of(outputs) - folders if path in tracked)
    return {
        p: item for p, item in outputs.items() if p not in folders and not p.startswith(blocked)
    }
