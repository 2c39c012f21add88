"""Checks that the bot may do what it must on each repository, for `doctor`."""

from collections.abc import Iterator

from bot.forge.account import Account
from bot.forge.credentials import Credentials
from bot.forge.errors import Unavailable
from bot.forge.options import ForgeOptions
from fixers.errors import BadInput

APP_PERMISSIONS = ("contents", "issues", "pull_requests", "statuses")
_FORK_BEHIND = "To push to the fork after a workflow has changed"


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


def advice(options: ForgeOptions) -> list[str]:
    """The rights that only some of the work needs, if they are missing. Ask `problems` first."""
    account, found = Account(options, Credentials.of_user()), []
    for name in options.repositories if account.is_app else ():
        installation = account.installation(name)
        granted = installation["permissions"]
        if "actions" not in granted:
            found.append("To read the logs of Actions runs, give the App `Actions: read`.")
        if installation["target_type"] == "Organization" and "members" not in granted:
            found.append("To ask teams for reviews, give the App `Members: read`.")
        if options.fork and "workflows" not in granted:
            found.append(f"{_FORK_BEHIND}, give the App `Workflows: write`.")
    if options.fork and not account.is_app:
        scopes = account.forge(options.repositories[0]).api.scopes()
        if scopes is not None and "workflow" not in scopes:
            found.append(f"{_FORK_BEHIND}, give the token the `workflow` scope.")
    return list(dict.fromkeys(found))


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
