"""Bare mirrors of remote repositories, reused from job to job."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from fixers.errors import BadInput
from workers.git import GitError, Repository
from workers.runner.checkout.cache import Cache
from workers.runner.options import MachineOptions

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


def read_credentials(url: str, machine: MachineOptions) -> dict[str, str]:
    meant = url.startswith(machine.read_token_url.rstrip("/") + "/")
    token = machine.read_token.get_secret_value() if machine.read_token and meant else None
    return credentials(url, token)


@contextmanager
def mirror(
    url: str, machine: MachineOptions, env: Mapping[str, str] | None = None
) -> Iterator[Repository]:
    """An up-to-date mirror of the branches and tags, whose `HEAD` is the default branch.

    `env` holds `credentials`, by default the machine's. A server that cannot be reached raises
    `ConnectionError`, which is worth a retry; one that refuses raises `BadInput`.
    """
    if urlsplit(url).password:
        raise BadInput("The repository's URL holds a password: set `read_token` instead.")
    env = read_credentials(url, machine) if env is None else env
    cache = Cache(machine)
    with cache.using("mirror", url) as folder:
        repository = Repository(folder)
        with cache.changing(folder):
            folder.mkdir(exist_ok=True)
            _update(repository, url, env)
        yield repository


def fetch_commit(repository: Repository, url: str, commit: str, env: Mapping[str, str]) -> None:
    """Fetch a commit that no branch holds, such as the head of a pull request from a fork."""
    _remote(repository, url, env, "fetch", "--quiet", "--no-tags", "--", url, commit)


def _update(repository: Repository, url: str, env: Mapping[str, str]) -> None:
    # Left by a fetch that was killed: this process is the only one that moves refs.
    for stale in (*repository.path.glob("*.lock"), *repository.path.glob("refs/**/*.lock")):
        stale.unlink()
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
