"""Comes first on `PYTHONPATH`, so that every Python descendant of a run is watched."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if __name__ == "sitecustomize":
    if "_REPAIR_BOT_TRIAL" in os.environ and sys.version_info >= (3, 9):
        import_module("_repair_bot_guest.watch").start()
    _run_shadowed_sitecustomize()
