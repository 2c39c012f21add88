"""Scratch copies of the repository, each reused from trial to trial.

Before a trial, a copy is compared with what was written to it, and whatever differs is
restored. So a trial costs one `stat` a file, and only bytecode is left from the one before.
"""

import os
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from workers.git import Repository
from workers.scratch import remove

LINK, FOLDER, EXECUTABLE = "120000", "040000", "100755"
_BLOBS_AT_ONCE = 256


class Item(NamedTuple):
    """One entry of a tree."""

    mode: str
    id: str
    """Equal only for equal content."""
    source: Repository | Path | bytes
    """The repository that holds the blob `id`, a file to copy, or the content itself."""


Listing = Mapping[str, Item]
_Stamp = tuple[int, int, int, int]


class ScratchTrees:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._idle: list[ScratchTree] = []
        self._numbers = count()
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, listing: Listing) -> Iterator["ScratchTree"]:
        """A copy that holds exactly `listing`, for the caller alone."""
        with self._lock:
            tree = (
                self._idle.pop()
                if self._idle
                else ScratchTree(self._folder / str(next(self._numbers)))
            )
        tree.make(listing)
        try:
            yield tree
        finally:
            with self._lock:
                self._idle.append(tree)


class ScratchTree:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._written: dict[str, tuple[Item, _Stamp]] = {}
        # Bytecode is valid for a source's size and whole second, so no two contents share a second.
        seconds = count(int(time.time()) - 60, -1)
        self._times: dict[str, int] = defaultdict(lambda: next(seconds))
        path.mkdir(parents=True)

    def make(self, listing: Listing) -> None:
        folders = folders_of(listing)
        intact: set[str] = set()
        self._clean("", listing, folders, intact)
        for folder in sorted(folders - intact):
            (self.path / folder).mkdir()
        missing = [path for path in listing if path not in intact and path not in folders]
        for at in range(0, len(missing), _BLOBS_AT_ONCE):
            batch = {path: listing[path] for path in missing[at : at + _BLOBS_AT_ONCE]}
            for path, content in contents(batch):
                self._write(path, batch[path], content)

    def changed_files(self) -> list[str]:
        """The files and links that were added or changed since `make`."""
        changed = []
        for parent, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
            links = [name for name in folders if Path(parent, name).is_symlink()]
            for file in (Path(parent, name) for name in (*names, *links)):
                path = file.relative_to(self.path).as_posix()
                if path not in self._written or self._written[path][1] != _stamp(file.lstat()):
                    changed.append(path)
        return changed

    def _clean(self, prefix: str, listing: Listing, folders: set[str], intact: set[str]) -> None:
        """Remove all that should not be there, and add the rest to `intact`."""
        folder = f"{self.path}/{prefix}"
        if os.stat(folder).st_mode & 0o777 != 0o755:
            os.chmod(folder, 0o755)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and path in folders:
                intact.add(path)
                self._clean(f"{path}/", listing, folders, intact)
            elif not is_folder and self._is_intact(path, entry, listing):
                intact.add(path)
            elif not (is_folder and entry.name == "__pycache__"):
                remove(Path(entry.path))

    def _is_intact(self, path: str, entry: os.DirEntry[str], listing: Listing) -> bool:
        if path not in listing or path not in self._written:
            return False
        item, stamp = self._written[path]
        return item[:2] == listing[path][:2] and stamp == _stamp(entry.stat(follow_symlinks=False))

    def _write(self, path: str, item: Item, content: bytes | Path) -> None:
        file = self.path / path
        if item.mode == LINK:
            file.symlink_to(
                content.readlink() if isinstance(content, Path) else os.fsdecode(content)
            )
        else:
            if isinstance(content, Path):
                shutil.copyfile(content, file)
            else:
                file.write_bytes(content)
            if item.mode == EXECUTABLE:
                file.chmod(0o755)
            os.utime(file, (self._times[item.id],) * 2)
        self._written[path] = item, _stamp(file.lstat())


def _stamp(status: os.stat_result) -> _Stamp:
    # No process can set a change time back.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def folders_of(listing: Listing) -> set[str]:
    folders = {path for path, item in listing.items() if item.mode == FOLDER}
    for path in listing:
        parent = path.rpartition("/")[0]
        while parent and parent not in folders:
            folders.add(parent)
            parent = parent.rpartition("/")[0]
    return folders


def contents(batch: Listing) -> Iterator[tuple[str, bytes | Path]]:
    stored = defaultdict(list)
    for path, item in batch.items():
        if isinstance(item.source, Repository):
            stored[item.source].append(path)
        else:
            yield path, item.source
    for repository, paths in stored.items():
        blobs = repository.blobs([batch[path].id for path in paths])
        for path, blob in zip(paths, blobs, strict=True):
            yield path, repository.lfs_file(blob) or blob
