"""Finds the forge and the repository behind a git remote or an issue's URL."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from bot.forge.options import ForgeOptions
from fixers.errors import BadInput
from workers.git import Repository
from workers.git.remotes import remote_url

_SCP_STYLE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")
_ISSUE = re.compile(r"/([\w.-]+/[\w.-]+)/issues/(\d+)/?")


def _host(options: ForgeOptions) -> str:
    return (urlsplit(options.url).hostname or "").removeprefix("api.")


def remote_addresses(checkout: Repository) -> Iterator[tuple[str, str]]:
    """The host and the `owner/name` of `upstream`, then of `origin`."""
    for remote in ("upstream", "origin"):
        if (url := remote_url(checkout, remote)) is None:
            continue
        scp, parts = _SCP_STYLE.fullmatch(url), urlsplit(url)
        host, path = scp.groups() if scp else (parts.hostname or "", parts.path)
        yield host, "/".join(path.strip("/").removesuffix(".git").split("/")[-2:])


def remote_repository(checkout: Repository, options: ForgeOptions) -> str | None:
    """The `owner/name` of `upstream`, or else of `origin`, if that is on the forge."""
    for host, name in remote_addresses(checkout):
        if host.lower() == _host(options) or options.served(name):
            return name.lower()
    return None


def repository_of(checkout: Repository, options: ForgeOptions) -> str:
    """Where a checkout's pull requests go."""
    if name := remote_repository(checkout, options):
        return name
    if len(options.repositories) == 1:
        return options.repositories[0].lower()
    raise BadInput(
        f"No remote of {checkout.path} is on {_host(options)}: set REPAIR_BOT_FORGE_URL to your "
        "forge's API, or REPAIR_BOT_FORGE_REPOSITORIES to the repository's owner/name."
    )


def issue_at(url: str, options: ForgeOptions) -> tuple[str, int] | None:
    """The repository and number of an issue's page on the forge that is set."""
    parts, api = urlsplit(url), urlsplit(options.url)
    if parts.netloc.lower().removeprefix("www.") != api.netloc.lower().removeprefix("api."):
        return None
    found = _ISSUE.fullmatch(parts.path.removeprefix(re.sub(r"/api/v\d/?$", "", api.path)))
    return (found[1].lower(), int(found[2])) if found else None
