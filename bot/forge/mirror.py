"""Fetches and pushes. The token travels in git's environment, never in a URL or an argument."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import structlog
from filelock import FileLock, Timeout

from bot.forge.client import Forge
from bot.forge.errors import Refused, Unavailable
from workers.git import GitError, Repository
from workers.git.mirroring import credentials
from workers.redaction import redact

log = structlog.get_logger()

PATIENCE_SECONDS = 120
_SIGN_IN_FAILED = re.compile(r"Authentication failed|could not read Username|error: 401")
_DENIED = re.compile(r"error: 403|denied|hook declined|protected branch|refusing to allow", re.I)


class Mirror:
    """A bare repository that holds what the bot has fetched from one forge repository."""

    def __init__(self, path: Path, forge: Forge, push_target: Forge) -> None:
        self.forge = forge
        self.push_target = push_target
        self.repository = Repository(path)
        path.mkdir(parents=True, exist_ok=True)
        with self.turn("fetch"):
            self._clear_stale_locks()
            self.repository.run("init", "--quiet", "--bare")

    @contextmanager
    def turn(self, task: str) -> Iterator[None]:
        """One thread or process at a time. A holder that is frozen does not hang the others."""
        try:
            with FileLock(self.repository.path / f"{task}.turn", timeout=PATIENCE_SECONDS):
                yield
        except Timeout:
            raise Unavailable(f"Another job's {task} on {self.forge.name} is not over.") from None

    def head(self, branch: str) -> str:
        """Fetch a branch of the repository, and give its newest commit."""
        if commit := self._fetch_branch(self.forge, branch):
            return commit
        raise Refused(f"{self.forge.name} has no branch {branch!r}: name one that exists.", 404)

    def pushed(self, branch: str) -> str | None:
        """Fetch one of the bot's branches; None if it does not exist."""
        return self._fetch_branch(self.push_target, branch)

    def pull_heads(self, numbers: Iterable[int]) -> dict[int, str]:
        """Fetch pull requests, and give the newest commit of each that the forge still has."""
        wanted = {f"refs/pull/{number}/head": number for number in numbers}
        if not wanted:
            return {}
        listed = self._list(self.forge, *wanted)
        self._fetch(self.forge, listed)
        return {wanted[ref]: self.repository.resolve(_local(self.forge, ref)) for ref in listed}

    def push(self, commit: str, branch: str, expected: str | None) -> None:
        """Set a branch to `commit`, only if it still is at `expected` (None: absent)."""
        if self.forge.api.options.dry_run:
            log.info("dry run", verb="push", branch=branch, commit=commit)
            return
        ref, target = f"refs/heads/{branch}", self.push_target
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._remote(target, "push", "--no-verify", lease, target.clone_url, f"{commit}:{ref}")
        except Unavailable as error:
            if "stale info" in str(error):
                raise Unavailable(f"Someone has just pushed to {branch}.") from None
            raise

    def _fetch_branch(self, forge: Forge, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        if not (listed := self._list(forge, ref)):
            return None
        self._fetch(forge, listed)
        return self.repository.resolve(_local(forge, ref))

    def _list(self, forge: Forge, *refs: str) -> dict[str, str]:
        only = ["--heads"] if refs[0].startswith("refs/heads/") else []
        rows = self._remote(forge, "ls-remote", *only, forge.clone_url, *refs).splitlines()
        # ls-remote takes patterns; only exact names count.
        return {ref: commit for commit, ref in map(str.split, rows) if ref in refs}

    def _fetch(self, forge: Forge, listed: dict[str, str]) -> None:
        with self.turn("fetch"):
            rows = self.repository.text("for-each-ref", "--format=%(objectname) %(refname)")
            have = set(rows.splitlines())
            specs = [
                f"+{ref}:{_local(forge, ref)}"
                for ref, commit in listed.items()
                if f"{commit} {_local(forge, ref)}" not in have
            ]
            if specs:
                self._clear_stale_locks()
                options = ("--quiet", "--no-tags", "--no-write-fetch-head")
                self._remote(forge, "fetch", *options, forge.clone_url, *specs)

    def _clear_stale_locks(self) -> None:
        """During a turn to fetch, any lock of git's was left by a process that was killed."""
        path = self.repository.path
        for lock in (*path.glob("*.lock"), *path.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)

    def _remote(self, forge: Forge, *args: str, renewed: bool = False) -> str:
        token = forge.api.token() or ""
        env = credentials(forge.clone_url, token) | {"GIT_ASKPASS": ""}
        try:
            # A detached gc would outlive the turn.
            return self.repository.text("-c", "gc.autoDetach=false", *args, env=env)
        except GitError as error:
            said = " ".join(redact(str(error), [token]).split())
        if _SIGN_IN_FAILED.search(said) and not renewed:
            forge.api.renew()
            return self._remote(forge, *args, renewed=True)
        message = f"git {args[0]} failed on {forge.name}: {said[:500]}"
        if _SIGN_IN_FAILED.search(said) or _DENIED.search(said):
            raise Refused(f"{message} Give the bot write access, or set a fork.", 403)
        raise Unavailable(message)


def _local(forge: Forge, ref: str) -> str:
    """Flat, since a deleted branch `a` would stand in the way of a new `a/b`."""
    return f"refs/fetched/{sha256(f'{forge.name}/{ref}'.encode()).hexdigest()}"
