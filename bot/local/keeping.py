"""Keeps a proved patch from being lost when it cannot be committed, written or shown."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.settings.service import load_settings
from workers.git import GitError, Repository
from workers.git.patches import binary_diff
from workers.scratch import scratch_root


@contextmanager
def keeping(
    repository: Repository, base: str, tree: str | None, branch: str | None = None
) -> Iterator[None]:
    """An error in the block gets a note on where to find the patch from `base` to `tree`."""
    try:
        yield
    except Exception as error:
        if branch:
            error.add_note(f"The patch is on the branch {branch}.")
        elif tree and (file := _saved(repository, base, tree)):
            error.add_note(f"The patch is saved: `git apply {shlex.quote(file)}`.")
        raise


def _saved(repository: Repository, base: str, tree: str) -> str | None:
    for folder in (load_settings().home / "patches", scratch_root()):
        with suppress(OSError, GitError):
            diff = binary_diff(repository, base, tree)
            folder.mkdir(parents=True, exist_ok=True)
            descriptor, path = tempfile.mkstemp(".patch", f"{tree[:12]}-", folder)
            with open(descriptor, "wb") as file:
                file.write(diff)
            return path
    return None
