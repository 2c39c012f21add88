"""Signs in, with a token or as a GitHub App, and hands out a client for each repository."""

from functools import cached_property

from github import Auth

from bot.forge.api import Api
from bot.forge.client import Forge
from bot.forge.credentials import Credentials
from bot.forge.errors import Refused
from bot.forge.gitea import Gitea
from bot.forge.options import ForgeOptions
from bot.forge.records import Json


def client_class(options: ForgeOptions) -> type[Forge]:
    """The one place that chooses the kind of forge."""
    return Gitea if options.is_gitea else Forge


class Account:
    def __init__(self, options: ForgeOptions, credentials: Credentials | None) -> None:
        """With no credentials, only what is public can be read."""
        self.options = options
        self._credentials = credentials
        app = credentials.read_app() if credentials else None
        self._app = Auth.AppAuth(*app) if app else None
        self._client = client_class(options)
        self._api = self._client.api_class(options, self._sign_in)
        self._forges: dict[str, Forge] = {}

    @property
    def is_app(self) -> bool:
        return self._app is not None

    @cached_property
    def login(self) -> str:
        if self._app:
            return f"{self._api.get('/app')['slug']}[bot]"
        return str(self._api.get("/user")["login"])

    def forge(self, name: str) -> Forge:
        name = name.lower()
        if name not in self._forges:
            self._forges[name] = self._client(self._api_for(name), name, lambda: self.login)
        return self._forges[name]

    def push_target(self, forge: Forge) -> Forge:
        """Where `forge`'s branches go: itself, or its fork, which is made if it is missing."""
        if not (owner := self.options.fork):
            return forge
        name = f"{owner}/{forge.name.partition('/')[2]}".lower()
        if name in self._forges:
            return self._forges[name]
        try:
            forge.api.get(f"/repos/{name}")
        except Refused as error:
            if error.status != 404:
                raise
            into = {} if owner.lower() == self.login.lower() else {"organization": owner}
            made = forge.api.send("POST", f"{forge.path}/forks", into)
            # GitHub answers with a fork that the account already has, whatever its name.
            return self.forge(made["full_name"]) if made else forge
        return self.forge(name)

    def installation(self, name: str) -> Json:
        try:
            return dict(self._api.get(f"/repos/{name}/installation"))
        except Refused as error:
            if error.status != 404:
                raise
            raise Refused(f"The App is not installed on {name}: install it there.", 404) from None

    def _sign_in(self) -> Auth.Auth | None:
        """A token's file is read each time, so that it can be rotated in place."""
        if self._app or not self._credentials:
            return self._app
        return Auth.Token(self._credentials.read_token())

    def _api_for(self, name: str) -> Api:
        if not (app := self._app):
            return self._api
        # Looked up at each sign-in: installing the App again gives it a new id.
        return self._client.api_class(
            self.options, lambda: app.get_installation_auth(self.installation(name)["id"])
        )
