"""Makes and reads commit objects, with no need of a work tree or a git identity."""

from workers.git.repository import Repository


def create_commit(repository: Repository, tree: str, parent: str, message: str, author: str) -> str:
    """`author` is `Name <address>`, and is the committer too."""
    name, _, address = author.removesuffix(">").rpartition(" <")
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", address))
    }
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign")
    return repository.text(*command, "-p", parent, tree, stdin=message.encode(), env=identity)


def scratch_commit(repository: Repository, tree: str, parent: str, subject: str) -> str:
    """A commit to run tests on, which no branch will hold."""
    return create_commit(repository, tree, parent, subject, "you <you@localhost>")


def tree_and_parents(repository: Repository, commit: str) -> tuple[str, ...]:
    """Equal for two commits that differ only in their message, author or time."""
    row = repository.text("log", "-1", "--no-show-signature", "--format=%T %P", commit)
    return tuple(row.split())


def trees_with_trailer(repository: Repository, key: str, *revisions: str) -> list[tuple[str, str]]:
    """Each commit's tree, and the values of its `key` trailers, joined by commas."""
    form = f"--format=%T %(trailers:key={key},valueonly,separator=%x2C)"
    rows = repository.text("log", "--no-show-signature", form, *revisions, "--").splitlines()
    return [row.partition(" ")[::2] for row in rows]
