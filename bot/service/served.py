"""The forge worker's sign-in, and a client and a mirror for each repository that it serves."""

import threading
from dataclasses import dataclass

from bot.forge.account import Account
from bot.forge.client import Forge
from bot.forge.credentials import Credentials
from bot.forge.mirror import Mirror
from bot.settings.repository import RepositorySettings, read_settings
from bot.settings.service import ServiceSettings
from fixers.errors import BadInput


@dataclass(frozen=True)
class Base:
    """A branch at its newest commit, with the settings that hold there."""

    branch: str
    commit: str
    settings: RepositorySettings


class ServedRepository:
    """One served repository."""

    def __init__(self, forge: Forge, mirror: Mirror) -> None:
        self.name = forge.name
        self.forge = forge
        self.mirror = mirror
        self.repository = mirror.repository
        self._last_seen: dict[str | None, Base] = {}

    def base(self, branch: str | None = None) -> Base:
        """Fetch a branch, by default the repository's default one."""
        name = branch or self.forge.default_branch()
        commit, base = self.mirror.head(name), self._last_seen.get(branch)
        if base is None or (base.branch, base.commit) != (name, commit):
            base = Base(name, commit, read_settings(self.repository, commit))
        self._last_seen[branch] = base
        return base

    def unless_default(self, branch: str | None) -> str | None:
        """The branch as `base` takes it: None for the default one, whatever its name."""
        return branch if branch and branch != self.forge.default_branch() else None

    def templates(self, branch: str | None = None) -> dict[str, str]:
        """A branch's own templates as last fetched, to spare a fetch for each comment."""
        return (self._last_seen.get(branch) or self.base(branch)).settings.templates


class Service:
    def __init__(self, settings: ServiceSettings, credentials: Credentials) -> None:
        self.settings = settings
        self.credentials = credentials
        self.account = Account(settings.forge, credentials if settings.forge.repositories else None)
        self._sites: dict[str, ServedRepository] = {}
        self._lock = threading.Lock()

    def served(self, repository: str) -> ServedRepository:
        name = self.settings.forge.served(repository)
        if name is None:
            raise BadInput(f"{repository} is not served: add it to `forge.repositories`.")
        with self._lock:
            if name not in self._sites:
                forge = self.account.forge(name)
                path = self.settings.home / "forge" / f"{name}.git"
                mirror = Mirror(path, forge, self.account.push_target(forge))
                self._sites[name] = ServedRepository(forge, mirror)
            return self._sites[name]

    def job_url(self, job_id: int) -> str | None:
        url = self.settings.public_url
        return f"{url.rstrip('/')}/jobs/{job_id}" if url else None
