"""Hides a few files from a program that otherwise sees the whole machine."""

import os
from collections.abc import Iterable
from pathlib import Path


def hiding(paths: Iterable[Path]) -> list[str]:
    """bubblewrap, up to its `--`. Nor can the program read other processes' variables."""
    words = ["bwrap", "--unshare-user-try", "--cap-drop", "ALL", "--dev-bind", "/", "/"]
    for path in sorted((path.resolve() for path in paths if path.exists()), reverse=True):
        words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    return words
