"""Lists, fetches and pushes single refs. `env` carries the credentials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from workers.git.repository import GitError, Repository

# A detached gc would go on writing after the caller has released its lock.
_NO_DETACHED_GC = ("-c", "gc.autoDetach=false")


def init_bare(repository: Repository) -> None:
    repository.run("init", "--quiet", "--bare")


def clone_shared(repository: Repository, folder: Path) -> None:
    """A bare clone that borrows the repository's objects, and so costs almost nothing."""
    repository.run("clone", "--quiet", "--bare", "--shared", ".", str(folder))


def remote_url(repository: Repository, remote: str) -> str | None:
    try:
        return repository.text("config", "--get", f"remote.{remote}.url")
    except GitError:
        return None


def ls_remote(
    repository: Repository, url: str, env: Mapping[str, str], refs: Sequence[str]
) -> dict[str, str]:
    """The commit of each of `refs` that the remote has."""
    only = ["--heads"] if all(ref.startswith("refs/heads/") for ref in refs) else []
    rows = repository.text("ls-remote", *only, url, *refs, env=env).splitlines()
    # ls-remote takes patterns; only exact names count.
    return {ref: commit for commit, ref in map(str.split, rows) if ref in refs}


def fetch(repository: Repository, url: str, env: Mapping[str, str], specs: Sequence[str]) -> None:
    options = ("--quiet", "--no-tags", "--no-write-fetch-head")
    repository.run(*_NO_DETACHED_GC, "fetch", *options, url, *specs, env=env)


def push(
    repository: Repository,
    url: str,
    env: Mapping[str, str],
    commit: str,
    ref: str,
    expected: str | None,
) -> None:
    """Raises `GitError` unless the remote's ref is still at `expected` (None: absent)."""
    lease = f"--force-with-lease={ref}:{expected or ''}"
    repository.run(*_NO_DETACHED_GC, "push", "--no-verify", lease, url, f"{commit}:{ref}", env=env)


def newest_pushed(repository: Repository, commit: str) -> str:
    """The nearest first parent that a remote is known to have; else `commit` itself."""
    own = repository.log("--first-parent", commit, "--not", "--remotes")
    return (own[-1].parent if own else None) or commit
