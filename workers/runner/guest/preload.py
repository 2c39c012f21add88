"""Imports what every fork will need, and notices when that makes a fork unlike a new process."""

from __future__ import annotations

import glob
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, metadata
from typing import Any

# pytest imports these as it starts, or on the first failure.
_LATE_IMPORTS = (
    "pdb",
    "unittest",
    "multiprocessing",
    "difflib",
    "getpass",
    "readline",
    "tomllib",
    "_pytest._argcomplete",
)


class Unsafe(Exception):
    """Why forks of this process would not behave as new interpreters do."""


class _CachedDistribution:
    """A distribution whose metadata was parsed once, and not again in every fork."""

    def __init__(self, distribution: metadata.Distribution) -> None:
        self._distribution = distribution
        self.entry_points = distribution.entry_points
        self.files = distribution.files
        self.metadata = distribution.metadata

    def __getattr__(self, name: str) -> Any:
        return getattr(self._distribution, name)


class Preloader:
    def __init__(self) -> None:
        self.variables_read: set[str] = set()
        self.has_dependencies = False
        self.warnings: list[warnings.WarningMessage] = []
        self.plugins: list[Any] = []
        """The distributions that hold pytest plugins."""
        self._tried: set[str] = set()
        self._own: frozenset[str] = frozenset()
        self._wanted_own: list[str] = []

    def load(self, modules: list[str], own: list[str]) -> bool:
        """Import `modules`, never one of the repository's `own`. Whether anything was new."""
        self._own = frozenset(own)
        fresh = [name for name in dict.fromkeys(["pytest", *modules]) if name not in self._tried]
        sys.meta_path.insert(0, self)
        try:
            for name in fresh:
                self._tried.add(name)
                self._load_pytest() if name == "pytest" else self._load_dependency(name)
        finally:
            sys.meta_path.remove(self)
        if clash := [*self._wanted_own, *self._own.intersection(sys.modules)]:
            raise Unsafe(f"pytest or a dependency imports the repository's own `{clash[0]}`")
        return bool(fresh)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in self._own:
            self._wanted_own.append(name)
            raise ModuleNotFoundError(name, name=name)

    def _load_pytest(self) -> None:
        self._import("pytest")
        built_in = import_module("_pytest.config").default_plugins
        for name in (*(f"_pytest.{plugin}" for plugin in built_in), *_LATE_IMPORTS):
            with suppress(ImportError):
                import_module(name)
        for name in (".plugin", ".addopts"):
            import_module(name, __package__)
        for distribution in metadata.distributions():
            entries = [entry for entry in distribution.entry_points if entry.group == "pytest11"]
            self.plugins += [_CachedDistribution(distribution)] if entries else []
            for entry in () if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") else entries:
                if entry.module.partition(".")[0] not in self._own:
                    self._import(entry.module)

    def _load_dependency(self, name: str) -> None:
        with self._noting_variables(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._import(name)
        self.warnings += caught
        self.has_dependencies |= name in sys.modules

    def _import(self, name: str) -> None:
        shared = _shared_descriptors()
        try:
            import_module(name)
        except ModuleNotFoundError:
            pass  # The run meets the same error.
        except BaseException as error:
            if not self._wanted_own:
                raise Unsafe(f"importing `{name}` raises {type(error).__name__}") from None
        opened = _shared_descriptors() - shared
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if (cuda and cuda.is_initialized()) or any("nvidia-uvm" in target for target in opened):
            raise Unsafe(f"importing `{name}` initialises CUDA")
        if threading.active_count() > 1:
            raise Unsafe(f"importing `{name}` starts a thread")
        if opened or "mpi4py.MPI" in sys.modules:
            raise Unsafe(f"importing `{name}` opens a connection")

    @contextmanager
    def _noting_variables(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        read = environ.__getitem__

        def read_and_note(mapping: Any, name: str) -> Any:
            self.variables_read.add(name)
            return read(mapping, name)

        environ.__getitem__ = read_and_note
        try:
            yield
        finally:
            environ.__getitem__ = read


def _shared_descriptors() -> set[str]:
    """What this process has open that its forks must not share."""
    targets = set()
    for link in glob.glob("/proc/self/fd/*"):
        with suppress(OSError):
            targets.add(os.readlink(link))
    return {target for target in targets if target.startswith(("socket:", "/dev/nvidia-uvm"))}
