"""Fetches and pushes. The token travels in git's environment, never in a URL or an argument."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import structlog
from filelock import FileLock, Timeout

from bot.forge.client import Forge
from bot.forge.errors import Refused, Unavailable
from fixers.errors import BadInput
from workers.git import GitError, Repository, remotes
from workers.git.mirroring import credentials, remove_stale_locks
from workers.git.refs import list_refs
from workers.redaction import redact

log = structlog.get_logger()

Answer = TypeVar("Answer")
LOCK_TIMEOUT_SECONDS = 120
_SIGN_IN_FAILED = re.compile(r"Authentication failed|could not read Username|error: 401")
_NO_SUCH_COMMIT = re.compile(r"not our ref|unadvertised object|couldn't find remote ref")
_DENIED = "error: 403|denied|hook declined|protected branch|refusing to allow"
# What a refusal that is final says, and its way out. The first that fits counts.
_WAYS_OUT = {
    "verified signatures": "The bot cannot sign commits: take its branches out of that rule, let "
    "it bypass the rule, or set a fork.",
    "refusing to allow.*workflow": "The push holds commits that change workflows: give the App the "
    "Workflows permission, or the token the `workflow` scope.",
    "GH013|rule violations": "Take the bot's branches out of that ruleset, or let it bypass it.",
    f"{_DENIED}|{_SIGN_IN_FAILED.pattern}": "Give the bot write access, or set a fork.",
}


class Mirror:
    """A bare repository that holds what the bot has fetched from one forge repository."""

    def __init__(self, path: Path, forge: Forge, push_target: Forge) -> None:
        self.forge = forge
        self.push_target = push_target
        self.repository = Repository(path)
        path.mkdir(parents=True, exist_ok=True)
        with self.lock("fetch"):
            remove_stale_locks(self.repository)
            remotes.init_bare(self.repository)

    @contextmanager
    def lock(self, task: str) -> Iterator[None]:
        """A file lock for `task`. It times out, so that a frozen holder does not hang others."""
        try:
            with FileLock(self.repository.path / f"{task}.turn", timeout=LOCK_TIMEOUT_SECONDS):
                yield
        except Timeout:
            raise Unavailable(f"Another job's {task} on {self.forge.name} is not over.") from None

    def head(self, branch: str) -> str:
        """Fetch a branch of the repository, and give its newest commit."""
        if commit := self.tip(branch):
            return commit
        raise Refused(f"{self.forge.name} has no branch {branch!r}: name one that exists.", 404)

    def tip(self, branch: str) -> str | None:
        """As `head`; None if the branch does not exist."""
        return self._fetch_branch(self.forge, branch)

    def sync_fork(self, branch: str, head: str) -> None:
        """Move the fork's `branch` on, if it is only behind `head`. A push may work without."""
        tip = self.pushed(branch) if self.push_target.name != self.forge.name else None
        if tip and tip != head and self.repository.is_ancestor(tip, head):
            try:
                self.push_target.sync(branch)
            except Refused as error:
                log.warning("the fork is not synced", why=str(error))

    def pushed(self, branch: str) -> str | None:
        """Fetch one of the bot's branches; None if it does not exist."""
        return self._fetch_branch(self.push_target, branch)

    def pull_heads(self, numbers: Iterable[int]) -> dict[int, str]:
        """Fetch pull requests, and give the newest commit of each that the forge still has."""
        wanted = {f"refs/pull/{number}/head": number for number in numbers}
        if not wanted:
            return {}
        return {wanted[ref]: tip for ref, tip in self._fetch(self.forge, list(wanted)).items()}

    def fetch_commit(self, commit: str) -> bool:
        """Fetch a commit by its full id, if need be. False if the forge does not have it."""
        if not self._has(commit):
            try:
                with self.lock("fetch"):
                    self._remote(self.forge, "fetch", partial(remotes.fetch, specs=[commit]))
            except Unavailable as error:
                if not _NO_SUCH_COMMIT.search(str(error)):
                    raise
        return self._has(commit)

    def push(self, commit: str, branch: str, expected: str | None) -> None:
        """Set a branch to `commit`, only if it still is at `expected` (None: absent)."""
        if self.forge.api.options.dry_run:
            log.info("dry run", verb="push", branch=branch, commit=commit)
            return
        push = partial(remotes.push, commit=commit, ref=f"refs/heads/{branch}", expected=expected)
        try:
            self._remote(self.push_target, "push", push)
        except Unavailable as error:
            if "stale info" in str(error):
                raise Unavailable(f"Someone has just pushed to {branch}.") from None
            raise

    def _has(self, commit: str) -> bool:
        with suppress(BadInput):
            return self.repository.resolve(commit) == commit
        return False

    def _fetch_branch(self, forge: Forge, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        return self._fetch(forge, [ref]).get(ref)

    def _fetch(self, forge: Forge, refs: Sequence[str]) -> dict[str, str]:
        """The newest commit of each of the refs that exists."""
        if not (listed := self._remote(forge, "ls-remote", partial(remotes.ls_remote, refs=refs))):
            return {}
        with self.lock("fetch"):
            have = list_refs(self.repository)
            stale = [ref for ref, tip in listed.items() if have.get(_local(forge, ref)) != tip]
            if specs := [f"+{ref}:{_local(forge, ref)}" for ref in stale]:
                remove_stale_locks(self.repository)
                self._remote(forge, "fetch", partial(remotes.fetch, specs=specs))
                have = list_refs(self.repository)
        return {ref: have[_local(forge, ref)] for ref in listed}

    def _remote(
        self,
        forge: Forge,
        name: str,
        command: Callable[[Repository, str, dict[str, str]], Answer],
        renewed: bool = False,
    ) -> Answer:
        """Run a git command with the forge's token, and sign in again once if that is rejected."""
        token = forge.api.token() or ""
        env = credentials(forge.clone_url, token) | {"GIT_ASKPASS": ""}
        try:
            return command(self.repository, forge.clone_url, env)
        except GitError as error:
            said = " ".join(redact(str(error), [token]).replace("remote:", "").split())
        if _SIGN_IN_FAILED.search(said) and not renewed:
            forge.api.renew()
            return self._remote(forge, name, command, renewed=True)
        message = f"git {name} failed on {forge.name}: {said[:500]}"
        for sign, way_out in _WAYS_OUT.items():
            if re.search(sign, said, re.IGNORECASE):
                raise Refused(f"{message} {way_out}", 403)
        raise Unavailable(message)


def _local(forge: Forge, ref: str) -> str:
    """The local ref. It is a hash, since a deleted branch `a` would block a new `a/b`."""
    return f"refs/fetched/{sha256(f'{forge.name}/{ref}'.encode()).hexdigest()}"
