"""Bare mirrors of remote repositories, reused from job to job."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from fixers.errors import BadInput
from workers.git import Repository
from workers.git.mirroring import credentials, update_mirror
from workers.runner.checkout.cache import Cache
from workers.runner.options import MachineOptions


def read_credentials(url: str, machine: MachineOptions) -> dict[str, str]:
    meant = url.startswith(machine.read_token_url.rstrip("/") + "/")
    token = machine.read_token.get_secret_value() if machine.read_token and meant else None
    return credentials(url, token)


@contextmanager
def mirror(url: str, machine: MachineOptions) -> Iterator[Repository]:
    """An up-to-date mirror of the branches and tags, whose `HEAD` is the default branch.

    A server that cannot be reached raises `ConnectionError`, which is worth a retry; one that
    refuses raises `BadInput`.
    """
    if urlsplit(url).password:
        raise BadInput("The repository's URL holds a password: set `read_token` instead.")
    cache = Cache(machine)
    with cache.using("mirror", url) as folder:
        repository = Repository(folder)
        with cache.changing(folder):
            folder.mkdir(exist_ok=True)
            update_mirror(repository, url, read_credentials(url, machine))
        yield repository
