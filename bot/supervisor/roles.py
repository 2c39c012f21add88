"""What each child runs, and which secrets it gets."""

import os
import subprocess
import sys
from collections.abc import Collection
from typing import NamedTuple

import structlog

from bot.forge.credentials import Credentials
from bot.settings.service import PREFIX, ServiceSettings
from fixers.errors import BadInput
from workers.runner.sandbox.hiding import hiding
from workers.runner.sandbox.levels import best_level

log = structlog.get_logger()

# -P: the current folder may be a checkout with a package of the same name.
_PYTHON = (sys.executable, "-P")
_CHILD = (*_PYTHON, "-m", "bot.supervised")
_WEB_ONLY = {PREFIX + name for name in ("WEBHOOK_SECRET", "API_TOKEN", "DASHBOARD_PASSWORD")}
_FORGE_ONLY = {PREFIX + name.upper() for name in Credentials.model_fields}
_FORGE_ONLY |= {"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"}
_FILES = {f"{PREFIX}TOKEN_FILE", f"{PREFIX}APP_KEY_FILE"}
_PROBE = f"from {best_level.__module__} import best_level; print(best_level())"


class Role(NamedTuple):
    name: str
    command: list[str]
    env: dict[str, str]


def roles(settings: ServiceSettings, host: str, port: int) -> list[Role]:
    credentials = Credentials()
    tokens = _tokens(settings, credentials)
    plain = _variables(_FORGE_ONLY | _WEB_ONLY, tokens)
    confinement = _confinement(settings, credentials, plain)
    # A runner that sees the files needs their names, to hide them from an agent.
    runner = plain if confinement else _variables(_FORGE_ONLY - _FILES | _WEB_ONLY, tokens)
    serve = [*_CHILD, "serve", "--host", host, "--port", str(port)]
    return [
        Role("web", serve, _variables(_FORGE_ONLY, tokens)),
        Role("beat", [*_CHILD, "beat"], plain),
        Role("runner", [*confinement, *_CHILD, "worker"], runner),
        Role("forge worker", [*_CHILD, "worker", "--forge"], _variables(_WEB_ONLY)),
    ]


def _tokens(settings: ServiceSettings, credentials: Credentials) -> set[str]:
    """Those that can write. A missing one is found here, before anything starts."""
    tracker, read = credentials.tracker_token, settings.machine.read_token
    tokens = {tracker.get_secret_value().strip()} if tracker else set()
    is_needed = settings.forge.repositories and not credentials.read_app()
    if is_needed or credentials.token or credentials.token_file:
        tokens.add(credentials.read_token())
    if read and read.get_secret_value().strip() in tokens:
        raise BadInput("the runner would get the write token: make `machine.read_token` another.")
    return tokens


def _variables(names: Collection[str], tokens: Collection[str] = ()) -> dict[str, str]:
    """All but `names`, and those that hold a token under another name."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.upper() not in names and not any(token in value for token in tokens)
    }


def _confinement(
    settings: ServiceSettings, credentials: Credentials, env: dict[str, str]
) -> list[str]:
    """The prefix of the runner's command. It is empty where the tests would lose their sandbox."""
    if not any(dict(credentials).values()):
        return []
    # Whoever can write a mirror's git settings can send the token elsewhere.
    mirrors = settings.home / "forge"
    mirrors.mkdir(exist_ok=True)
    hidden = filter(None, (credentials.token_file, credentials.app_key_file, mirrors))
    # Without this capability, root cannot make the tests' user namespace.
    words = [*hiding(hidden), *(("--cap-add", "CAP_SETFCAP") if os.getuid() == 0 else ()), "--"]
    if best_level() == "bubblewrap":
        probe = subprocess.run([*words, *_PYTHON, "-c", _PROBE], env=env, capture_output=True)
        if probe.stdout.strip() == b"bubblewrap":
            return words
    log.warning(
        "the runner can read the token's and the key's files, as bubblewrap does not run "
        "inside bubblewrap here: to stop that, start `repair-bot worker` as another user"
    )
    return []
