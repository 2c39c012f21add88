"""A commit's files as a `Source`, read from git and never from a work tree."""

from functools import cache

from fixers.source import Source
from workers.git import Repository


def source_at(repository: Repository, commit: str) -> Source:
    ids = {path: entry.id for path, entry in repository.entries(commit).items() if entry.is_file}

    @cache
    def python_files() -> dict[str, bytes]:
        # Searches read them all, and one process for all is cheaper than one for each.
        paths = [path for path in ids if path.endswith(".py")]
        return dict(zip(paths, repository.blobs([ids[path] for path in paths]), strict=True))

    def read(path: str) -> bytes:
        return python_files()[path] if path.endswith(".py") else repository.blobs([ids[path]])[0]

    return Source(ids, read)
