"""What the publisher is given, and what it answers."""

from typing import Literal

from bot.forge.records import Pull
from fixers.frozen import Frozen
from workers.git import Repository, changes_of
from workers.repair.report import Patch
from workers.snapshot import source_at


class Offer(Frozen):
    """One commit, to be proposed on `branch`."""

    branch: str
    base: str | None = None
    """The branch to merge into; by default the repository's default."""
    commit: str
    title: str
    body: str
    draft: bool = False
    only_update: bool = False
    """Never open a pull request: if the branch's has been closed meanwhile, do nothing."""
    cure: str | None = None
    """The commit's tree less its companions, where that is known. It is what makes two patches
    the same: for a person's pull request, and for one that a person has closed."""


class Published(Frozen):
    state: Literal[
        "opened", "updated", "merged", "rejected", "duplicate", "taken", "full", "dry_run"
    ]
    why: str
    """In a sentence of plain text."""
    pull: Pull | None = None
    """The bot's own, or the one that stands in its way."""

    @property
    def is_offered(self) -> bool:
        """Whether `pull` holds the commit."""
        return self.state in ("opened", "updated", "merged")


def required_tree(repository: Repository, patch: Patch) -> str:
    """The tree with the patch's cures alone."""
    cures = [edit for edit in patch.edits if edit.role == "cure"]
    contents = source_at(repository, patch.base).patched(cures)
    return repository.write_tree(patch.base, changes_of(contents)) if cures else patch.tree
