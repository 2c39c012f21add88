"""What a repository's settings add to the sandbox, as far as the operator allows it."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from fixers.errors import BadInput
from workers.runner.options import Grants, RunnerOptions

_VARIABLE = re.compile(r"\$\{?(\w+)")


class Access(NamedTuple):
    mounts: list[Path]
    env: dict[str, str]
    network: bool


def granted_access(options: RunnerOptions, grants: Grants | None) -> Access:
    mounted = [m for m in options.mounts if all(n in os.environ for n in _VARIABLE.findall(m))]
    names = [*options.pass_env, *(name for mount in mounted for name in _VARIABLE.findall(mount))]
    env = {name: os.environ[name] for name in names if name in os.environ}
    for name in env:
        if name.upper().startswith("REPAIR_BOT_"):
            raise BadInput(f"{name} is the bot's own and is never passed: take it out of [runner].")
        if grants and not any(fnmatchcase(name, pattern) for pattern in grants.variables):
            raise _refusal(f"the variable {name}", "variables")
    mounts = []
    for mount in mounted:
        path = Path(os.path.abspath(os.path.expanduser(os.path.expandvars(mount))))
        if grants and not any(path.resolve().is_relative_to(g.resolve()) for g in grants.mounts):
            raise _refusal(f"the folder {mount}", "mounts")
        mounts.append(path)
    if options.network and grants and not grants.network:
        raise _refusal("the network", "network")
    return Access(mounts, env, options.network)


def without_variables(options: RunnerOptions, names: Collection[str]) -> RunnerOptions:
    """The settings, less the variables that the command line overrides."""

    def rest(env: dict[str, str]) -> dict[str, dict[str, str]]:
        return {"env": {name: value for name, value in env.items() if name not in names}}

    paths = tuple(rule.model_copy(update=rest(rule.env)) for rule in options.paths)
    return options.model_copy(update={"paths": paths, **rest(options.env)})


def _refusal(what: str, setting: str) -> BadInput:
    return BadInput(
        f"The repository's settings ask for {what}, which this machine does not grant: "
        f"allow it in `machine.grants.{setting}` of the service's settings.toml, or take it out "
        "of `[runner]` in .repair-bot.toml."
    )
