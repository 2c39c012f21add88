"""Asks pytest how it reads each root's settings. No plugin, `conftest.py` or test is imported."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import Any

import pytest


def read(roots: list[str]) -> list[dict[str, Any]]:
    """A root whose settings pytest refuses is left out."""
    top, found = os.getcwd(), []
    for root in roots:
        os.chdir(os.path.join(top, root))
        reader = _Reader(root)
        with suppress(Exception):
            pytest.main(["-o", "required_plugins="], [reader])
        if reader.settings:
            found.append(reader.settings)
    return found


class _Reader:
    def __init__(self, root: str) -> None:
        self._root = root
        self.settings: dict[str, Any] = {}

    def pytest_addoption(self, pluginmanager: Any) -> None:
        for loader in ("consider_pluginarg", "consider_env", "load_setuptools_entrypoints"):
            setattr(pluginmanager, loader, lambda *_: None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Any:
        ini, options = early_config.getini, early_config.known_args_namespace
        starts = [p for pattern in ini("testpaths") for p in glob.glob(pattern, recursive=True)]
        ignored = [*(options.ignore or ()), *(options.ignore_glob or ())]
        self.settings = {
            "root": self._root,
            "testpaths": [self._from_top(path) for path in starts],
            "ignored": [self._from_top(path) for path in ignored],
            "doctests": bool(getattr(options, "doctestmodules", False)),
            **{
                name: ini(name)
                for name in ("python_files", "python_classes", "python_functions", "norecursedirs")
            },
        }
        raise RuntimeError("the settings are read")
        yield  # As a wrapper it precedes every other implementation.

    def _from_top(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, path))
