"""Fetches from a remote into a bare mirror. A token travels only in git's environment."""

import base64
import re
from collections.abc import Mapping

from fixers.errors import BadInput
from workers.git.repository import GitError, Repository

_URL = re.compile(r"(https?|ssh|git|file)://.+|\w[\w.-]*@\w[\w.-]*:.+")
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_REFUSED = re.compile(
    r"not found|not appear to be a git|Authentication failed|could not read Username|error: 40[134]"
)


def is_url(repo: str) -> bool:
    return _URL.fullmatch(repo) is not None


def credentials(url: str, token: str | None) -> dict[str, str]:
    """Variables that make git send `token` to `url` alone. Unlike arguments, `ps` hides them."""
    settings = {"http.lowSpeedLimit": "1000", "http.lowSpeedTime": "120"}
    if token:
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        settings |= {f"http.{url}.extraHeader": f"Authorization: Basic {basic}"}
        settings |= {"credential.helper": ""}
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def fetch_commit(repository: Repository, url: str, commit: str, env: Mapping[str, str]) -> None:
    """Fetch a commit that no branch holds, such as the head of a pull request from a fork."""
    _remote(repository, url, env, "fetch", "--quiet", "--no-tags", "--", url, commit)


def remove_stale_locks(repository: Repository) -> None:
    """For the mirror's only writer: any lock that it finds was left by a killed process."""
    for lock in (*repository.path.glob("*.lock"), *repository.path.glob("refs/**/*.lock")):
        lock.unlink(missing_ok=True)


def update_mirror(repository: Repository, url: str, env: Mapping[str, str]) -> None:
    """Create the mirror if need be, and fetch all branches and tags."""
    remove_stale_locks(repository)
    repository.run("init", "--quiet", "--bare", "--template=")
    repository.run("config", "gc.autoDetach", "false")
    _remote(repository, url, env, "fetch", "--quiet", "--prune", "--", url, *_REFS)
    heads = _remote(repository, url, env, "ls-remote", "--symref", "--", url, "HEAD")
    if default := re.match(r"ref: (refs/heads/\S+)\tHEAD", heads):
        repository.run("symbolic-ref", "HEAD", default[1])


def _remote(repository: Repository, url: str, env: Mapping[str, str], *args: str) -> str:
    try:
        return repository.text(*args, env=env)
    except GitError as error:
        reason = str(error).partition("\n")[0].removeprefix("fatal: ")
        if _REFUSED.search(str(error)):
            raise BadInput(
                f"{url} cannot be read ({reason}): check the URL and `read_token`."
            ) from None
        raise ConnectionError(f"{url} cannot be fetched: {reason}") from None
