"""Makes the bot's commits and local branches by plumbing: no work tree, hook or git identity."""

from collections.abc import Iterator
from itertools import count

from fixers.errors import BadInput
from workers.git import GitError, Repository

_TRAILER = "Proved-tree"


def commit_tree(repository: Repository, tree: str, parent: str, message: str, author: str) -> str:
    """One signed-off commit of `tree` on top of `parent`. `author` is `Name <address>`."""
    name, _, address = author.removesuffix(">").rpartition(" <")
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", address))
    }
    signed = f"{message.strip()}\n\n{_TRAILER}: {tree}\nSigned-off-by: {author}\n"
    command = (
        "-c",
        "i18n.commitEncoding=UTF-8",
        "commit-tree",
        "--no-gpg-sign",
        "-p",
        parent,
        tree,
    )
    return repository.text(*command, stdin=signed.encode(), env=identity)


def is_own_work(repository: Repository, *revisions: str) -> bool:
    """Whether the bot made all these commits, and nobody has changed what they hold since."""
    form = f"--format=%T %(trailers:key={_TRAILER},valueonly,separator=%x2C)"
    rows = repository.text("log", "--no-show-signature", form, *revisions, "--").splitlines()
    return all(tree == proved for tree, _, proved in (row.partition(" ") for row in rows))


def save_branch(repository: Repository, name: str, commit: str) -> str:
    """Point a branch at `commit`, and return its name.

    That is `name`, unless a branch so named is checked out or holds a person's work: then
    `name-2`, and so on.
    """
    for candidate in _names(name):
        ref = f"refs/heads/{candidate}"
        found = repository.text("for-each-ref", "--format=%(refname) %(objectname)", ref)
        tip = found.removeprefix(f"{ref} ")
        if found and (tip == found or not _may_move(repository, ref, commit)):
            continue
        try:
            repository.run("update-ref", "-m", "repair-bot", ref, commit, tip)
        except GitError as error:
            reason = str(error).partition("\n")[0]
            raise BadInput(f"commit {commit} is made, but not its branch: {reason}") from None
        break
    return candidate


def _names(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _may_move(repository: Repository, ref: str, commit: str) -> bool:
    """Whether the branch is checked out nowhere, and only the bot's own commits would be lost."""
    if f"branch {ref}" in repository.text("worktree", "list", "--porcelain").split("\n"):
        return False
    return is_own_work(repository, "-1", ref) and is_own_work(repository, f"{commit}..{ref}")
