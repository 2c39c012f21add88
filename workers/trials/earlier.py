"""Patches for other causes that a repair stands on. Older commits need them too."""

from collections.abc import Iterable
from typing import NamedTuple

from workers.git import Change, Repository, changes_of
from workers.git.merging import merged


class EarlierPatch(NamedTuple):
    parent: str
    commit: str
    changes: tuple[Change, ...]
    culprit: str | None
    """The commit that brought its failure in, if that is known."""


def carried_back(
    patches: Iterable[EarlierPatch], commit: str, repository: Repository
) -> tuple[Change, ...]:
    """The patches as far as they merge into an older commit, so that their causes hide nothing."""
    contents: dict[str, bytes] = {}
    for patch in patches:
        if patch.culprit and not repository.is_ancestor(patch.culprit, commit):
            continue
        for path in (change.path for change in patch.changes):
            old = contents.get(path) or repository.read(commit, path)
            sides = (repository.read(side, path) for side in (patch.parent, patch.commit))
            if (content := merged(repository, [old, *sides])) is not None:
                contents[path] = content
    return changes_of(contents)
