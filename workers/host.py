"""What a job gets from its caller: machine settings, a progress callback and a way to cancel."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from workers.model_options import ModelOptions
from workers.runner.options import MachineOptions

Stage = Literal["prepare", "reproduce", "culprit", "search", "verify", "measure", "run"]


class Cancelled(Exception):
    """The work was told to stop, and its processes are gone."""


class Journal(Protocol):
    """Keeps finished runs, so that a restarted job does not pay for them again."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str) -> None: ...


@dataclass(frozen=True)
class Host:
    """Never serialised: unlike a request, it may hold secrets."""

    machine: MachineOptions = field(default_factory=MachineOptions)
    model: ModelOptions = field(default_factory=ModelOptions)
    announce: Callable[[Stage, str], None] = lambda _stage, _text: None
    cancelled: threading.Event = field(default_factory=threading.Event)
    """Once set, running tests are killed and the work raises `Cancelled`."""
    journal: Journal | None = None
