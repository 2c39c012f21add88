"""Files that tests need and git does not hold: the checkout's build outputs, or `setup`'s."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from workers.git import Repository
from workers.runner.checkout.trees import EXECUTABLE, LINK, Item, Listing

_COMPILED = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|cubin|fatbin|ptx)")
_GENERATED = re.compile(r".*\.(py|pyi)|.*\.(egg|dist)-info/.*")
_NOT_OUTPUTS = frozenset({"__pycache__", "node_modules", "build", "dist", "target", "htmlcov"})


def is_compiled(path: str) -> bool:
    return _COMPILED.fullmatch(path) is not None


def matching(listing: Listing, patterns: Sequence[str]) -> dict[str, str]:
    """The ids of the files that match `.gitignore` patterns."""
    paths = GitIgnoreSpec.from_lines(patterns).match_files(listing)
    return {str(path): listing[str(path)].id for path in paths}


def carried(checkout: Path, tracked: Listing, patterns: Sequence[str]) -> dict[str, Item]:
    """The checkout's ignored files that look built. Others, such as a `.env`, are left out."""
    asked = GitIgnoreSpec.from_lines(patterns)
    kept = {}
    for top in Repository(checkout).ignored_paths():
        for path in _walk(checkout, top, everything=bool(patterns)):
            if asked.match_file(path) or _looks_built(path, tracked):
                kept[path] = checkout / path
    return _items(kept)


def stored(folder: Path) -> dict[str, Item]:
    paths = (path for top in os.listdir(folder) for path in _walk(folder, top, everything=True))
    return _items({path: folder / path for path in paths})


def _walk(root: Path, path: str, everything: bool) -> Iterator[str]:
    place = root / path
    if place.is_symlink() or not place.is_dir():
        yield path
    elif not any((place / mark).exists() for mark in ("pyvenv.cfg", "conda-meta", ".git")) and (
        everything or not _is_skipped(place.name)
    ):
        for name in os.listdir(place):
            yield from _walk(root, f"{path}/{name}", everything)


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _NOT_OUTPUTS


def _looks_built(path: str, tracked: Listing) -> bool:
    file = PurePosixPath(path)
    if any(map(_is_skipped, file.parts)) or file.suffix in (".pyc", ".log", ".pem", ".key"):
        return False
    in_package = any(f"{folder}/__init__.py" in tracked for folder in file.parents)
    return in_package or is_compiled(path) or _GENERATED.fullmatch(path) is not None


def _items(files: dict[str, Path]) -> dict[str, Item]:
    items = {}
    for path, file in files.items():
        status = file.lstat()
        id = f"{file}:{status.st_size}:{status.st_mtime_ns}"
        if stat.S_ISLNK(status.st_mode):
            items[path] = Item(LINK, id, file)
        elif stat.S_ISREG(status.st_mode):
            items[path] = Item(EXECUTABLE if status.st_mode & stat.S_IXUSR else "100644", id, file)
    return items
