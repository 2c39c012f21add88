"""Turns a diff or uncommitted work into a tree, in an index of its own."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from fixers.errors import BadInput
from workers.git.repository import GitError, Repository

# A split index would write its shared half into the repository.
_WHOLE_INDEX = ("-c", "core.splitIndex=false")


def patched_tree(repository: Repository, base: str, diff: bytes) -> str:
    """The tree of `base` after `git apply`. The diff's paths start at the repository's root."""
    reasons = []
    # Windows gives a diff CRLF whatever the commit has, and `diff -u` writes no a/ or b/.
    spellings = dict.fromkeys([diff, diff.replace(b"\r\n", b"\n")])
    with _temporary_index() as index:
        repository.run(*_WHOLE_INDEX, "read-tree", base, env=index)
        for text, strip in product(spellings, ("-p1", "-p0")):
            apply = ("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace", strip)
            try:
                repository.run(*_WHOLE_INDEX, *apply, stdin=text, env=index)
                return repository.text(*_WHOLE_INDEX, "write-tree", env=index)
            except GitError as error:
                reasons.append(_reason(error))
    if reasons[0].startswith(("No valid patches", "unrecognized input")):
        raise BadInput("the patch holds no diff: give the output of `git diff` or `diff -u`.")
    raise BadInput(
        f"the patch does not apply to {base[:12]} ({reasons[0]}): "
        "name the commit that it was made from with --base."
    )


def uncommitted_tree(repository: Repository, *, staged_only: bool = False) -> str:
    """The tree that `git add --all` and `git commit` would record, or `git commit` alone."""
    # For `git commit -a` or `git commit FILE`, git shows its hooks another index.
    own = os.environ.get("GIT_INDEX_FILE") if staged_only else None
    original = repository.path / (own or repository.text("rev-parse", "--git-path", "index"))
    with _temporary_index() as index:
        if original.exists():
            # By the index's own time, git knows which of its entries to distrust.
            shutil.copy2(original, index["GIT_INDEX_FILE"])
        try:
            if not staged_only:
                repository.run(*_WHOLE_INDEX, "add", "--all", env=index)
            return repository.text(*_WHOLE_INDEX, "write-tree", env=index)
        except GitError as error:
            raise BadInput(
                f"git could not commit these changes ({_reason(error)}): mend that, or use --patch."
            ) from None


@contextmanager
def _temporary_index() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="repair-bot-index-") as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}


def _reason(error: GitError) -> str:
    lines = [line for line in str(error).splitlines() if not line.startswith(("warning", "hint"))]
    return next(iter(lines), "").removeprefix("error: ").removeprefix("fatal: ")
