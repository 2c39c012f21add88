"""The operator's settings for a language model and for an agent. By default, neither is asked."""

from typing import Annotated

from pydantic import (
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    field_validator,
)

from fixers.frozen import Frozen


class Allowance(Frozen):
    rounds: PositiveInt = 4
    """Rejected patches and unusable replies that end its attempt."""
    seconds: PositiveFloat | None = None
    """Its time in one repair; by default what is left of the budget."""
    daily_seconds: PositiveFloat = 8 * 3600
    """Its time in one day."""


class ModelOptions(Allowance):
    url: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^https?://.")] | None = (
        None
    )
    """The base of an OpenAI-compatible API, such as `http://model:8000/v1`."""
    name: str = ""
    """The model to ask for; by default the first chat model that the server lists."""
    api_key: SecretStr | None = None
    steps: PositiveInt = 40
    """Replies in one attempt. Each may call tools."""
    tokens: PositiveInt = 500_000
    """Tokens in one repair, questions and replies together."""
    daily_tokens: PositiveInt = 10_000_000
    reply_tokens: PositiveInt = 4_000
    """The limit on a reply. It doubles when a reply is cut off."""
    timeout: PositiveFloat = 120
    """Seconds for one request."""
    attempts: PositiveInt = 3
    """Requests for one question."""
    retry_wait: NonNegativeFloat = 1
    """Seconds before the first retry, unless the server names a time. It doubles."""
    temperature: NonNegativeFloat = 0.2

    @property
    def key(self) -> str:
        return self.api_key.get_secret_value().strip() if self.api_key else ""


class AgentOptions(Allowance):
    command: str | None = None
    """A shell line. It runs in a scratch clone, and reads its task from standard input."""
    pass_env: tuple[str, ...] = ()
    """The variables that it gets, such as the one with its key."""

    @field_validator("pass_env")
    @classmethod
    def _none_of_the_bots(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name.upper().startswith("REPAIR_BOT_") or name in ("GH_TOKEN", "GITHUB_TOKEN"):
                raise ValueError(f"{name} is never given to an agent: use a variable of its own")
        return names
