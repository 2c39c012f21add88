"""Uncommitted work: saying that it was left out, and writing a patch into it."""

from fixers.errors import BadInput
from fixers.wording import count, listing
from workers.git import Repository
from workers.git.patches import apply_to_work_tree, uncommitted_paths, uncommitted_tree
from workers.repair.report import Patch


def left_out(repository: Repository) -> str:
    """One line if the tree is dirty."""
    if not (paths := uncommitted_paths(repository)):
        return ""
    return (
        f"HEAD was tested, without your uncommitted changes to {count(len(paths), 'file')}: "
        "add --working-tree to include them."
    )


def apply(patch: Patch, repository: Repository) -> None:
    """The proof holds only for the files that were tested. A new log file does not spoil it."""
    tracked = {*repository.entries("HEAD"), *patch.files}
    changed = repository.changed_paths(patch.base, uncommitted_tree(repository))
    if changed := [path for path in changed if path in tracked or path.endswith(".py")]:
        raise BadInput(
            f"nothing was written, as {listing(changed, 3)} changed during the repair: "
            "run it again."
        )
    apply_to_work_tree(repository, patch.base, patch.tree)
