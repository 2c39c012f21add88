"""Reads the patch that the command line names."""

import sys
from pathlib import Path
from typing import NamedTuple

from bot.files import read_file
from fixers.errors import BadInput
from workers.git import Change, Repository
from workers.git.patches import patched_tree, uncommitted_tree


class EmptyPatch(BadInput):
    """There is nothing to judge."""


class GivenPatch(NamedTuple):
    base: str
    tree: str
    """A tree or a commit: the base with the patch."""
    changes: tuple[Change, ...]
    submodules: tuple[str, ...]


def read_patch(
    repository: Repository, base: str, *, file: str | None, head: str | None, staged: bool
) -> GivenPatch:
    """The diff in `file`, the branch `head`, the staged changes, or else all uncommitted ones."""
    if (file is not None) + (head is not None) + staged > 1:
        raise BadInput("--patch, --head and --staged each name a patch: give only one of them.")
    commit = repository.resolve(base)
    if file is not None:
        diff = sys.stdin.buffer.read() if file == "-" else read_file(Path(file).expanduser())
        tree = patched_tree(repository, commit, diff) if diff.strip() else commit
        if_empty = "the patch is empty: give a diff that changes a file."
    elif head is not None:
        tree = repository.resolve(head)
        commit = _merge_base(repository, base, head)
        if_empty = f"{head} adds nothing to {base}: name the branch that it is for with --base."
    else:
        tree = uncommitted_tree(repository, staged_only=staged)
        commit = _merge_base(repository, base, "HEAD")
        if_empty = (
            f"there are no {'staged' if staged else 'uncommitted'} changes: name a patch with "
            "--patch or --head, or an earlier commit with --base."
        )
    changes = repository.changes(commit, tree)
    submodules = repository.changed_submodules(commit, tree)
    if not (changes or submodules):
        raise EmptyPatch(if_empty)
    return GivenPatch(commit, tree, changes, submodules)


def _merge_base(repository: Repository, base: str, head: str) -> str:
    if commit := repository.merge_base(repository.resolve(base), repository.resolve(head)):
        return commit
    raise BadInput(f"{base} and {head} share no history: fetch more of it, or change --base.")
