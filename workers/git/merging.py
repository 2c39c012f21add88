"""Merges of single files, and whether a branch still merges into its base."""

from workers.git.repository import GitError, Repository
from workers.scratch import scratch_folder


def conflicts(repository: Repository, base: str, tip: str) -> bool:
    if not (fork_point := repository.merge_base(base, tip)):
        return True
    ours, theirs = (set(repository.changed_paths(fork_point, side)) for side in (tip, base))
    return any(
        merged(repository, [repository.read(side, path) for side in (tip, fork_point, base)])
        is None
        for path in ours & theirs
    )


def merged(repository: Repository, versions: list[bytes | None]) -> bytes | None:
    """One side, the ancestor and the other side; None if they conflict or one is absent.

    File by file, since `merge-tree` can tell only from git 2.38 on.
    """
    with scratch_folder("merge") as folder:
        paths = [folder / str(index) for index in range(3)]
        for path, data in zip(paths, versions, strict=True):
            if data is None:
                return None
            path.write_bytes(data)
        try:
            return repository.run("merge-file", "--quiet", "--stdout", *map(str, paths))
        except GitError:
            return None
