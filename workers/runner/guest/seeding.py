"""Gives the global generators a seed's state, whether their modules are loaded now or later."""

from __future__ import annotations

import random
from functools import partial
from types import ModuleType

from .watch import Watch

SEEDERS = {"numpy.random": "seed", "torch": "manual_seed"}


def seed_generators(seed: int, watch: Watch) -> None:
    random.seed(seed)
    for name in SEEDERS:
        watch.after_import(name, partial(_seed, name, seed))


def _seed(name: str, seed: int, module: ModuleType) -> None:
    if seeder := getattr(module, SEEDERS[name], None):
        seeder(seed)
