"""What a feature adds to the forge worker. `forge_worker/features.py` lists them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bot.forge.events import EventKind
from bot.service.inbox import Arrival
from bot.service.served import Service
from bot.settings.service import ServiceSettings
from workers.queue.handler import Done, Work
from workers.queue.transaction import Transaction

ForgeHandler = Callable[[Service, Work], Done]
"""A forge that is `Unavailable` makes the job try again; one that has `Refused` fails it."""

Hook = Callable[[ServiceSettings, Transaction, Arrival], None]
"""Runs once for each event, in their order. It is inside a transaction, so it only submits jobs."""


@dataclass(frozen=True)
class Feature:
    handlers: Mapping[str, ForgeHandler] = field(default_factory=dict)
    hooks: Mapping[EventKind, Hook] = field(default_factory=dict)
    schedules: Callable[[ServiceSettings], Mapping[str, float]] = lambda _settings: {}
    """The seconds between jobs of each periodic kind."""
