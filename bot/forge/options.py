"""Where the forge is and what the bot may do there: the service's `[forge]` table."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import NoDecode

from fixers.frozen import Frozen

RepositoryName = Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]


class ForgeOptions(Frozen):
    url: str = Field("https://api.github.com", pattern=r"^https?://[^/@\s]+(/\S*)?$")
    """The API's base: `https://HOST/api/v3` for Enterprise, `https://HOST/api/v1` for Gitea."""
    repositories: Annotated[tuple[RepositoryName, ...], NoDecode] = ()
    """Those that the service serves, as `owner/name`. With none, no forge is set."""
    fork: str | None = Field(None, pattern=r"^[\w.-]+$")
    """The account whose forks take the branches. By default they go to the repository itself."""
    dry_run: bool = False
    """Do all the work, but log each push, pull request and comment in place of making it."""
    max_open_pulls: PositiveInt = 10
    """The bot's open pull requests in one repository. Further ones wait for a place."""
    timeout: PositiveFloat = 30
    """Seconds that one request may take."""
    write_interval: NonNegativeFloat = 1
    """Seconds between writes to GitHub, which asks for one."""

    @field_validator("repositories", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @property
    def is_gitea(self) -> bool:
        return self.url.rstrip("/").endswith("/api/v1")

    @property
    def web_url(self) -> str:
        """Where the forge's pages are."""
        return re.sub(r"(?<=//)api\.|/api/v\d$", "", self.url.rstrip("/"))

    def served(self, name: str) -> str | None:
        """The one spelling of a served repository's name. Forges ignore letter case in it."""
        return name.lower() if name.lower() in map(str.lower, self.repositories) else None
