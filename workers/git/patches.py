"""Turns a diff or uncommitted work into a tree, in an index of its own."""

import os
import re
import shutil

from fixers.errors import BadInput
from fixers.lab import UNCOMMITTED
from workers.git.commits import scratch_commit
from workers.git.repository import GitError, Repository, temporary_index

# A split index would write its shared half into the repository.
_WHOLE_INDEX = ("-c", "core.splitIndex=false")
_FIRST_FOLDER = re.compile(rb'^(?:diff --git|---|\+\+\+) "?([^/\s]+)/', re.MULTILINE)
_MISMATCH = re.compile(r"patch failed|not apply|in index|patch applies to")


def patched_tree(repository: Repository, base: str, diff: bytes) -> str:
    """The tree of `base` after `git apply`. The diff's paths start at the repository's root."""
    strip = _strip_option(repository, base, diff)
    apply = ("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace", strip)
    whole, reasons = diff.removesuffix(b"\n") + b"\n", []
    with temporary_index() as index:
        repository.run(*_WHOLE_INDEX, "read-tree", base, env=index)
        # Where git converts line ends, a diff of the work tree has CRLF and the commit has not.
        for text in dict.fromkeys([whole, whole.replace(b"\r\n", b"\n")]):
            try:
                repository.run(*_WHOLE_INDEX, *apply, stdin=text, env=index)
                return repository.text(*_WHOLE_INDEX, "write-tree", env=index)
            except GitError as error:
                reasons.append(error.reason)
    if _MISMATCH.search(reasons[-1]):
        raise BadInput(
            f"the patch does not apply to {base[:12]} ({reasons[-1]}): "
            "name the commit that it was made from with --base."
        )
    raise BadInput(
        f"git cannot read the patch ({reasons[-1].partition(' (allow with')[0]}): "
        "give a diff as `git diff --binary --output=FILE` writes it."
    )


def binary_diff(repository: Repository, old: str, new: str) -> bytes:
    """What `patched_tree` turns `old` into `new` with."""
    options = ("--binary", "--no-ext-diff", "--no-textconv", "--no-renames")
    return repository.run("diff-tree", "-p", *options, old, new)


def uncommitted_tree(repository: Repository, *, staged_only: bool = False) -> str:
    """The tree that `git add --all` and `git commit` would record, or `git commit` alone."""
    # For `git commit -a` or `git commit FILE`, git shows its hooks another index.
    own = os.environ.get("GIT_INDEX_FILE") if staged_only else None
    original = repository.path / (own or repository.text("rev-parse", "--git-path", "index"))
    with temporary_index() as index:
        if original.exists():
            # By the index's own time, git knows which of its entries to distrust.
            shutil.copy2(original, index["GIT_INDEX_FILE"])
        try:
            if not staged_only:
                repository.run(*_WHOLE_INDEX, "add", "--all", env=index)
            return repository.text(*_WHOLE_INDEX, "write-tree", env=index)
        except GitError as error:
            raise BadInput(
                f"git could not commit these changes ({error.reason}): mend that, or use --patch."
            ) from None


def uncommitted_commit(repository: Repository) -> str:
    """A commit of the files as they are, on top of HEAD and on no branch; HEAD if they are its."""
    head, tree = repository.resolve("HEAD"), uncommitted_tree(repository)
    if not repository.changed_paths(head, tree):
        return head
    return scratch_commit(repository, tree, head, UNCOMMITTED)


def uncommitted_paths(repository: Repository) -> list[str]:
    """The changed tracked files, and the new Python files. It writes nothing."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    rows = repository.run("--no-optional-locks", "status", *options).split(b"\0")
    return [
        os.fsdecode(row[3:]) for row in rows if row and (row[:2] != b"??" or row[-3:] == b".py")
    ]


def apply_to_work_tree(repository: Repository, old: str, new: str) -> None:
    """All files or none, with the line ends that a checkout gives them. The index is left alone."""
    diff = binary_diff(repository, old, new)
    try:
        repository.run("apply", "--whitespace=nowarn", "--no-ignore-whitespace", stdin=diff)
    except GitError as error:
        raise BadInput(f"git could not write the patch ({error.reason}).") from None


def _strip_option(repository: Repository, base: str, diff: bytes) -> str:
    """git puts `a/` before each path, and `diff -r` the copy's folder; `diff -u` puts none."""
    if not (found := _FIRST_FOLDER.search(diff)):
        return "-p0"
    folder = os.fsdecode(found[1])
    is_own = folder not in ("a", "b") and any(
        path.startswith(f"{folder}/") for path in repository.entries(base)
    )
    return "-p0" if is_own else "-p1"
