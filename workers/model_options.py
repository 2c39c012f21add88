"""Where to find a language model, and how much to ask of it. With no URL, none is asked."""

from typing import Annotated

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, StringConstraints

from fixers.frozen import Frozen


class ModelOptions(Frozen):
    url: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^https?://.")] | None = (
        None
    )
    """The base of an OpenAI-compatible API, such as `http://model:8000/v1`."""
    name: str = ""
    """The model to ask for; by default the first that the server lists."""
    api_key: SecretStr | None = None
    rounds: PositiveInt = 4
    """Questions in one repair."""
    tokens: PositiveInt = 60_000
    """Tokens in one repair, questions and replies together."""
    reply_tokens: PositiveInt = 2_000
    """The limit on a reply. It doubles when a reply is cut off."""
    timeout: PositiveFloat = 120
    """Seconds for one request."""
    attempts: PositiveInt = 3
    """Requests for one question."""
    retry_wait: NonNegativeFloat = 1
    """Seconds before the first retry, unless the server names a time. It doubles."""
    temperature: NonNegativeFloat = 0.2
