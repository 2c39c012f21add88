"""Where to find a language model. With no URL, none is asked."""

from pydantic import SecretStr

from fixers.frozen import Frozen


class ModelOptions(Frozen):
    url: str | None = None
    """The base of an OpenAI-compatible API, such as `http://model:8000/v1`."""
    name: str = ""
    api_key: SecretStr | None = None
