"""Checks that the bot may do what it must on each repository, for `doctor`."""

from collections.abc import Iterator

from bot.forge.account import Account
from bot.forge.credentials import Credentials
from bot.forge.errors import Unavailable
from bot.forge.options import ForgeOptions
from fixers.errors import BadInput

APP_PERMISSIONS = ("contents", "issues", "pull_requests", "statuses")


def problems(options: ForgeOptions) -> list[str]:
    """What is missing, each with its way out. Nothing is written to the forge."""
    try:
        account = Account(options, Credentials.of_user())
        login = account.login
    except (BadInput, Unavailable) as error:
        return [str(error)]
    found: list[str] = []
    for name in options.repositories:
        try:
            found += _of_app(account, name) if account.is_app else _of_user(account, login, name)
        except (BadInput, Unavailable) as error:
            found.append(str(error))
    return found


def _of_app(account: Account, name: str) -> Iterator[str]:
    granted = account.installation(name)["permissions"]
    for permission in APP_PERMISSIONS:
        if granted.get(permission) != "write":
            yield f"The App may not write {permission} on {name}: grant that in its settings."


def _of_user(account: Account, login: str, name: str) -> Iterator[str]:
    forge = account.forge(name)
    described = forge.describe()
    rights = described.get("permissions") or {}
    if described.get("archived"):
        yield f"{name} is archived: take it out of `forge.repositories`."
    if forge.only_admins_see_access and not rights.get("admin"):
        yield f"Gitea tells only administrators who may write to {name}: make {login} one."
    elif not rights.get("push"):
        yield f"{login} cannot see who may write to {name}, or set statuses: give it write access."
    # Only classic tokens state their scopes.
    scopes = forge.api.scopes()
    needed = {"repo"} if described.get("private") else {"repo", "public_repo"}
    if scopes is not None and needed.isdisjoint(scopes):
        yield f"The token cannot write to {name}: give it the `repo` scope."
