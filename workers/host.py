"""What a job gets from its caller: machine settings, a progress callback and a way to cancel."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from platformdirs import user_data_path

from workers.known import KnownFailure
from workers.model_options import AgentOptions, ModelOptions
from workers.redaction import secrets_in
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
    agent: AgentOptions = field(default_factory=AgentOptions)
    home: Path = field(default_factory=lambda: user_data_path("repair-bot"))
    """The bot's own folder. Each day's use of a model or an agent is counted there."""
    private: tuple[Path, ...] = ()
    """More files that an agent must not read, such as the one with the forge's token."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a person gives the tests with `--env`. No answer holds these values."""
    shell: frozenset[str] = frozenset()
    """The names of the variables in that person's shell."""
    tell: Callable[[KnownFailure], None] = lambda _known: None
    """Called whenever a repair has learnt more of a failure."""

    @property
    def secrets(self) -> list[str]:
        """Those that redaction would not know by a variable's name or by their shape."""
        passed = (os.environ.get(name, "") for name in self.agent.pass_env if "KEY" in name.upper())
        token = self.machine.read_token.get_secret_value() if self.machine.read_token else ""
        named = secrets_in({name: os.environ.get(name, "") for name in self.agent.pass_env})
        # A short key is a placeholder, which would match plain words.
        return [secret for secret in (self.model.key, token, *passed, *named) if len(secret) >= 8]
