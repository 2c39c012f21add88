"""Reads git's diffs into hunks."""

import re

from unidiff.patch import Hunk, PatchSet

from workers.git.repository import Repository


def hunks_by_file(diff: str) -> dict[str, list[Hunk]]:
    """Under each `diff --git` line, in order. A binary or empty file has no hunks."""
    found: dict[str, list[Hunk]] = {}
    # unidiff misreads that line when a path holds " b/", so it gets only what follows.
    _, *parts = re.split(r"(?m)^(diff --git .*)", diff)
    for header, text in zip(parts[::2], parts[1::2], strict=True):
        _, start, rest = text.partition("\n--- ")
        found.setdefault(header, []).extend(h for file in PatchSet(start + rest) for h in file)
    return found


def changed_hunks(repository: Repository, old: str, new: str, *paths: str) -> dict[str, list[Hunk]]:
    """With no context lines, and with every file read as text."""
    options = ("-p", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-renames")
    diff = repository.run("diff-tree", *options, old, new, "--", *paths)
    return hunks_by_file(diff.decode(errors="replace"))
