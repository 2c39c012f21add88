"""The service's settings: `REPAIR_BOT_*` variables, over a TOML file.

Every process reads them, so what can write to the forge is not here but in `Credentials`.
"""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from bot.files import read_file
from bot.forge.credentials import Credentials
from bot.forge.options import ForgeOptions
from bot.settings.intake import IntakeOptions
from bot.settings.validation import MAX_BYTES, read_toml, respelt, validate
from fixers.errors import BadInput
from workers.host import Host
from workers.model_options import AgentOptions, ModelOptions
from workers.queue.options import QueueOptions
from workers.runner.options import Grants, MachineOptions

if TYPE_CHECKING:
    from workers.queue.broker import Broker
    from workers.queue.store import Store

PREFIX = "REPAIR_BOT_"
FILE = "settings.toml"


def _default_home() -> Path:
    return user_data_path("repair-bot")


class ServiceSettings(QueueOptions):
    home: Path = Field(default_factory=_default_home)
    """Where the job store, the messages and the mirrors are kept."""
    database_url: SecretStr | None = None
    """`postgresql://USER:PASSWORD@HOST/NAME`. By default, SQLite under `home`."""
    broker_url: SecretStr | None = None
    """`redis://HOST:6379/0`. By default, files under `home`."""
    public_url: str | None = Field(None, pattern=r"^https?://\S+$")
    """Where people reach the dashboard. Replies link to it."""
    webhook_secret: SecretStr | None = None
    api_token: SecretStr | None = None
    dashboard_password: SecretStr | None = None
    """Opens the dashboard. By default the API token does."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    forge: ForgeOptions = ForgeOptions()
    intake: IntakeOptions = IntakeOptions()
    machine: MachineOptions = MachineOptions()
    model: ModelOptions = ModelOptions()
    agent: AgentOptions = AgentOptions()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("log_level", mode="before")
    @classmethod
    def _lower(cls, level: object) -> object:
        return str(level).lower()

    @field_validator("broker_url")
    @classmethod
    def _redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("should start with redis:// or rediss://")
        return url

    @property
    def secrets(self) -> list[str]:
        """What must never show in a log."""
        own = (self.webhook_secret, self.api_token, self.dashboard_password)
        known = (*own, self.model.api_key, self.machine.read_token)
        return [secret.get_secret_value() for secret in known if secret]

    def host(self) -> Host:
        """The host for a worker's jobs. A repository may loosen the sandbox only as granted."""
        grants, cache = self.machine.grants or Grants(), self.machine.cache or self.home / "cache"
        keep_warm = 300 if self.machine.keep_warm is None else self.machine.keep_warm
        given = {"grants": grants, "cache": cache, "keep_warm": keep_warm}
        return replace(self.own_host(), machine=self.machine.model_copy(update=given))

    def own_host(self) -> Host:
        """The host for a person's own checkout."""
        files = (
            os.environ.get(PREFIX + name) for name in ("SETTINGS", "TOKEN_FILE", "APP_KEY_FILE")
        )
        private = tuple(Path(file).expanduser() for file in files if file)
        return Host(self.machine, self.model, agent=self.agent, home=self.home, private=private)

    def open_broker(self) -> "Broker":
        from workers.queue.broker import Broker

        url = self.broker_url.get_secret_value() if self.broker_url else None
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Broker(url, self.home / "messages")
        except OSError as error:
            raise BadInput(
                f"cannot write in {self.home}: {error.strerror}. Set {PREFIX}HOME to a folder."
            ) from None

    def open_store(self, broker: "Broker | None" = None) -> "Store":
        from workers.queue.store import Store

        broker = broker or self.open_broker()
        url = self.database_url or SecretStr(f"sqlite:///{self.home / 'jobs.db'}")
        return Store(url.get_secret_value(), self, broker.ring)


class _Variables(ServiceSettings, BaseSettings):  # type: ignore[misc]
    """Tells pydantic-settings which variables to read."""


def load_settings() -> ServiceSettings:
    variables = _from_variables()
    named = os.environ.get(f"{PREFIX}SETTINGS")
    path = Path(named or Path(variables.get("home") or _default_home(), FILE)).expanduser()
    written = _from_file(path) if named or os.path.exists(path) else {}
    tables = {
        name: written[name] | table
        for name, table in variables.items()
        if isinstance(table, dict) and name in written
    }
    return validate(ServiceSettings, written | variables | tables, f"{PREFIX}* variables")


def _from_file(path: Path) -> dict[str, Any]:
    table = read_toml(read_file(path, f"the settings {path}", MAX_BYTES + 1), str(path))
    for name in table.keys() & Credentials.model_fields:
        raise BadInput(
            f"{path}: runners read this file, so {name} cannot stand in it. "
            f"Set {PREFIX}{name.upper()} for the forge worker alone."
        )
    validate(ServiceSettings, table, str(path))
    return respelt(ServiceSettings, table, str(path))


def _from_variables() -> dict[str, Any]:
    _refuse_misspelt_variables()
    source = EnvSettingsSource(
        _Variables,
        env_prefix=PREFIX,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
    )
    try:
        return source()
    except SettingsError as error:
        raise BadInput(
            f'{PREFIX}* variables: {error}. Write a list or a table as JSON, as in ["a", "b"].'
        ) from None


def _refuse_misspelt_variables() -> None:
    """Only near misses: Kubernetes, for one, sets variables of its own under the same prefix."""
    known = {"settings", *Credentials.model_fields, *ServiceSettings.model_fields}
    for table, field in ServiceSettings.model_fields.items():
        known |= {f"{table}_{name}" for name in getattr(field.annotation, "model_fields", ())}
    for variable in os.environ:
        name = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and name not in known:
            for nearest in get_close_matches(name, known, n=1, cutoff=0.8):
                raise BadInput(
                    f"there is no setting {variable}. Did you mean {PREFIX}{nearest.upper()}?"
                )
