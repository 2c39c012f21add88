"""Whether a branch still merges into its base."""

import tempfile
from pathlib import Path

from workers.git.repository import GitError, Repository


def conflicts(repository: Repository, base: str, tip: str) -> bool:
    if not (fork_point := repository.merge_base(base, tip)):
        return True
    ours, theirs = (set(repository.changed_paths(fork_point, side)) for side in (tip, base))
    return any(
        _clash(repository, [repository.read(commit, path) for commit in (tip, fork_point, base)])
        for path in ours & theirs
    )


def _clash(repository: Repository, versions: list[bytes | None]) -> bool:
    """File by file, since `merge-tree` can tell only from git 2.38 on."""
    with tempfile.TemporaryDirectory(prefix="repair-bot-merge-") as folder:
        paths = [Path(folder, str(index)) for index in range(3)]
        for path, data in zip(paths, versions, strict=True):
            if data is None:
                return True
            path.write_bytes(data)
        try:
            repository.run("merge-file", "--quiet", *map(str, paths))
        except GitError:
            return True
    return False
