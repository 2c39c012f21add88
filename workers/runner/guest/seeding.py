"""Gives the global generators a seed's state, whether their modules are loaded now or later."""

from __future__ import annotations

import random
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .watch import Watch

SEEDERS = {"numpy.random": "seed", "torch": "manual_seed"}


def seed_generators(seed: int, watch: Watch) -> None:
    def seed_after_import(spec: ModuleSpec) -> None:
        if spec.name not in SEEDERS:
            return
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            del loader.exec_module
            execute(module)
            _seed(spec.name, seed)

        loader.exec_module = execute_and_seed

    random.seed(seed)
    for name in SEEDERS:
        _seed(name, seed)
    watch.on_import.append(seed_after_import)


def _seed(name: str, seed: int) -> None:
    if seeder := getattr(sys.modules.get(name), SEEDERS[name], None):
        seeder(seed)
