"""Lists a commit's files, submodules included, from a checkout or a mirror."""

import hashlib
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from fixers.errors import BadInput
from workers.git import Change, GitError, Repository
from workers.git.mirroring import fetch_commit, is_url
from workers.runner.checkout import mirror
from workers.runner.checkout.trees import FOLDER, Item, Listing
from workers.runner.options import MachineOptions

_SUBMODULE = "160000"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class ProjectFiles:
    def __init__(self, repo: str, machine: MachineOptions, stack: ExitStack) -> None:
        self._machine, self._stack = machine, stack
        self._url = repo if is_url(repo) else None
        self._mirrors: dict[str, Repository] = {}
        self._lock = threading.Lock()
        self._commits: set[str] = set()
        self._tracked = lru_cache(maxsize=8)(self._list)
        if self._url:
            self.repository = self._mirror(self._url)
        else:
            self.repository = Repository.around(Path(repo).expanduser().absolute())
        self.checkout = None if self._url else self.repository.path

    def resolve(self, revision: str) -> str:
        """The full id of a commit, which is fetched if a mirror lacks it."""
        if revision in self._commits:
            return revision
        if self._url:
            self._fetch_if_absent(self.repository, self._url, revision)
        commit = self.repository.resolve(revision)
        self._commits.add(commit)
        return commit

    def listing(self, commit: str, changes: Sequence[Change] = ()) -> dict[str, Item]:
        with self._lock:
            listing = dict(self._tracked(self.repository, self._url, commit))
        for change in changes:
            if not is_inside(change.path):
                raise BadInput(f"{change.path} is not a path inside the repository.")
            if change.content is None:
                listing.pop(change.path, None)
            else:
                mode = listing[change.path].mode if change.path in listing else "100644"
                digest = hashlib.sha256(change.content).hexdigest()
                listing[change.path] = Item(change.mode or mode, digest, change.content)
        return listing

    def _list(self, repository: Repository, url: str | None, commit: str) -> Listing:
        listing = {}
        for path, entry in repository.entries(commit).items():
            if not is_inside(path):
                raise BadInput(f"Commit {commit[:12]} holds the unsafe path {path!r}.")
            if entry.mode != _SUBMODULE:
                listing[path] = Item(entry.mode, entry.id, repository)
                continue
            listing[path] = Item(FOLDER, entry.id, b"")
            # As in a fresh clone, a submodule that cannot be fetched stays an empty folder.
            with suppress(GitError, BadInput):
                inner = self._submodule(repository, url, commit, path, entry.id)
                listing |= {f"{path}/{name}": item for name, item in inner.items()}
        return listing

    def _submodule(
        self, parent: Repository, url: str | None, commit: str, path: str, pinned: str
    ) -> Listing:
        if url is None:
            return self._tracked(Repository(parent.path / path), None, pinned)
        address = urljoin(f"{url}/", parent.submodule_url(commit, path))
        # The repository controls this address, so it must not lead to another host.
        if urlsplit(address)[:2] != urlsplit(url)[:2] or not is_url(address):
            return {}
        repository = self._mirror(address)
        self._fetch_if_absent(repository, address, pinned)
        return self._tracked(repository, address, pinned)

    def _mirror(self, url: str) -> Repository:
        if url not in self._mirrors:
            self._mirrors[url] = self._stack.enter_context(mirror.mirror(url, self._machine))
        return self._mirrors[url]

    def _fetch_if_absent(self, repository: Repository, url: str, commit: str) -> None:
        if not _FULL_ID.fullmatch(commit):
            return
        try:
            repository.resolve(commit)
        except BadInput:
            with suppress(ConnectionError):
                env = mirror.read_credentials(url, self._machine)
                fetch_commit(repository, url, commit, env)


def is_inside(path: str) -> bool:
    return not {"", ".", "..", ".git"}.intersection(path.lower().split("/"))
