"""A commit's files as a `Source`, read from git and never from a work tree."""

import os
from functools import cache

from fixers.source import Source
from workers.git import Repository
from workers.links import linked_files


def source_at(repository: Repository, commit: str) -> Source:
    entries = repository.entries(commit)
    ids = {path: entry.id for path, entry in entries.items() if entry.is_file}
    links = {path: entry.id for path, entry in entries.items() if entry.is_link}

    @cache
    def python_files() -> dict[str, bytes]:
        # Searches read them all, and one process for all is cheaper than one for each.
        paths = [path for path in ids if path.endswith(".py")]
        return dict(zip(paths, repository.blobs([ids[path] for path in paths]), strict=True))

    def read(path: str) -> bytes:
        return python_files()[path] if path.endswith(".py") else repository.blobs([ids[path]])[0]

    if not links:
        return Source(ids, read)
    targets = map(os.fsdecode, repository.blobs(list(links.values())))
    return Source(ids, read, links=linked_files(ids, dict(zip(links, targets, strict=True))))
