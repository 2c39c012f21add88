"""Makes the bot's commits and local branches, and tells them from a person's."""

from itertools import chain, count

from fixers.errors import BadInput
from workers.git import GitError, Repository
from workers.git.commits import create_commit, trees_with_trailer
from workers.git.refs import is_checked_out, list_refs, update_ref

_TRAILER = "Proved-tree"


def commit_tree(repository: Repository, tree: str, parent: str, message: str, author: str) -> str:
    """One signed-off commit of `tree` on top of `parent`. `author` is `Name <address>`."""
    signed = f"{message.strip()}\n\n{_TRAILER}: {tree}\nSigned-off-by: {author}\n"
    return create_commit(repository, tree, parent, signed, author)


def is_own_work(repository: Repository, *revisions: str) -> bool:
    """Whether the bot made all these commits, and nobody has changed what they hold since."""
    rows = trees_with_trailer(repository, _TRAILER, *revisions)
    return all(tree == proved for tree, proved in rows)


def save_branch(repository: Repository, name: str, commit: str) -> str:
    """Point a branch at `commit`, and return its name.

    That is `name`, unless a branch so named is checked out or holds a person's work: then
    `name-2`, and so on.
    """
    if repository.spare_objects:
        raise BadInput(f"you may not write to {repository.path}, so it gets no branch.")
    for candidate in chain([name], (f"{name}-{number}" for number in count(2))):
        ref = f"refs/heads/{candidate}"
        # A branch `name/x` also takes the name.
        taken = list_refs(repository, ref)
        if taken and not (ref in taken and _may_move(repository, ref, commit)):
            continue
        try:
            update_ref(repository, ref, commit, taken.get(ref))
        except GitError as error:
            raise BadInput(f"commit {commit} is made, but not its branch: {error.reason}") from None
        break
    return candidate


def _may_move(repository: Repository, ref: str, commit: str) -> bool:
    """Whether the branch is checked out nowhere, and only the bot's own commits would be lost."""
    if is_checked_out(repository, ref):
        return False
    return is_own_work(repository, "-1", ref) and is_own_work(repository, f"{commit}..{ref}")
