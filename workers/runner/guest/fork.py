"""Makes a fork of the server behave as the new interpreter that it stands in for."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
import warnings
from importlib import metadata
from typing import Any, NoReturn

from . import session, watch
from .preload import Preloader
from .record import GUEST_FOLDER, Recorder

# Native libraries read these as they load, unseen by Python.
_NATIVE_VARIABLES = ("OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_", "TORCH_", "ATEN_", "TF_", "XLA_")


def run(preloader: Preloader, first_variables: dict[str, str], spec: dict[str, Any]) -> NoReturn:
    set_by_imports = dict(os.environ.items() - first_variables.items())
    os.environ.clear()
    os.environ.update({**spec["env"], **set_by_imports})
    roots = spec["env"]["PYTHONPATH"].split(os.pathsep)
    sys.path[: sys.path.index(GUEST_FOLDER) + 1] = dict.fromkeys([os.getcwd(), *roots])
    sys.path_importer_cache.clear()
    tempfile.tempdir = None
    gc.enable()
    recorder = watch.start().recorder
    recorder.emit("forked")
    session.main(_ForkGuard(preloader, recorder))


class _ForkGuard:
    """A pytest plugin that gives up on the fork where the early imports would change the run."""

    def __init__(self, preloader: Preloader, recorder: Recorder) -> None:
        self._preloader, self._recorder = preloader, recorder
        self._variables = dict(os.environ)
        watch.before(os, "putenv", self._on_variable)
        rewrite = sys.modules["_pytest.assertion.rewrite"]
        rewrite.AssertionRewritingHook._warn_already_imported = lambda *_: None
        _cache_plugin_search(preloader.plugins)

    def pytest_collection_finish(self) -> None:
        for caught in self._preloader.warnings:
            try:
                warnings.warn_explicit(
                    caught.message, caught.category, caught.filename, caught.lineno
                )
            except Warning:
                self._give_up("a dependency warns as it is imported, and warnings are errors")

    def _on_variable(self, name: bytes, value: bytes) -> None:
        key = os.fsdecode(name)
        matters = key in self._preloader.variables_read or (
            key.startswith(_NATIVE_VARIABLES) and self._preloader.has_dependencies
        )
        changed = self._variables.get(key) != os.fsdecode(value)
        if (
            matters
            and changed
            and self._recorder.test_number == 0
            and not key.startswith("PYTEST_")
        ):
            self._give_up(f"the tests set `{key}`, which a dependency reads as it is imported")

    def _give_up(self, reason: str) -> None:
        self._recorder.emit("unsafe", reason=reason)
        os._exit(1)


def _cache_plugin_search(plugins: list[Any]) -> None:
    """pytest reads every installed package's metadata, twice, to find its plugins."""
    search = metadata.distributions
    in_tree = os.environ["PYTHONPATH"].split(os.pathsep)

    def distributions(**options: Any) -> Any:
        if sys._getframe(1).f_globals["__name__"] in ("_pytest.config", "pluggy._manager"):
            return [*search(path=in_tree), *plugins]
        return search(**options)

    metadata.distributions = distributions
