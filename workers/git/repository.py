"""Git plumbing that runs no hook or filter, and never touches a work tree or its index."""

import errno
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fixers.errors import BadInput
from fixers.frozen import Frozen
from fixers.lab import Commit
from workers.git.read_only import spare_objects
from workers.git.refusals import refusal
from workers.scratch import scratch_folder

_SUBMODULE = "160000"
_COMMIT_FORMAT = "--format=%H%x1f%P%x1f%s%x1f%an%x1f%ae%x1f%at"
# Set by git for its hooks; left in place they would redirect every command.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_NO_SPACE = re.compile(rb"(?m)^(?:fatal|error): .*(?:Out of diskspace|No space left on device)$")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:"


class GitError(Exception):
    """A git command failed. The message is git's own."""

    @property
    def reason(self) -> str:
        """Its first line that tells of the fault."""
        lines = (x for x in str(self).splitlines() if not x.startswith(("warning", "hint")))
        return next(lines, "").removeprefix("error: ").removeprefix("fatal: ")


class Change(Frozen):
    """The whole new content of one file; None deletes it."""

    path: str
    content: bytes | None
    mode: str | None = None
    """git's, such as `100755`. By default a file keeps its mode, and a new one is plain."""


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        """False for a symbolic link or a submodule."""
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"


def changes_of(contents: Mapping[str, bytes]) -> tuple[Change, ...]:
    return tuple(Change(path=path, content=data) for path, data in sorted(contents.items()))


@contextmanager
def temporary_index() -> Iterator[dict[str, str]]:
    """The variables that give git an index of its own."""
    with scratch_folder("index") as folder:
        yield {"GIT_INDEX_FILE": str(folder / "index")}


@dataclass(frozen=True)
class Repository:
    """A checkout or a bare repository."""

    path: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        """The checkout that holds `folder`."""
        try:
            return cls(Path(cls(folder).text("rev-parse", "--show-toplevel")))
        except GitError as error:
            raise refusal(folder, error.reason) from None

    @property
    def spare_objects(self) -> dict[str, str]:
        """Empty unless the checkout is read-only: see `read_only.spare_objects`."""
        return spare_objects(_objects_of(self.path))

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return self._run(*args, stdin=stdin, env={**self.spare_objects, **(env or {})})

    def _run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        settings = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false")
        command = ["git", "-C", str(self.path), *(w for s in settings for w in ("-c", s)), *args]
        inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        fixed = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
        done = subprocess.run(
            command, input=stdin, capture_output=True, env={**inherited, **fixed, **(env or {})}
        )
        if done.returncode < 0:
            # Callers take a GitError for an answer, such as "no such file".
            raise InterruptedError(f"git was killed by signal {-done.returncode}.")
        if done.returncode and _NO_SPACE.search(done.stderr):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if done.returncode:
            raise GitError(done.stderr.decode(errors="replace").strip())
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, stdin=stdin, env=env).decode(errors="replace").strip()

    def resolve(self, revision: str) -> str:
        """The full id of a commit."""
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            raise BadInput(
                f"{self.path} has no commit {revision!r}: fetch it, or commit your work first."
            ) from None

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Every file, link and submodule of a commit or tree."""
        rows = (row.partition(b"\t") for row in self.run("ls-tree", "-rz", tree).split(b"\0"))
        return {
            os.fsdecode(path): TreeEntry(*meta.decode().split()[::2])
            for meta, _, path in rows
            if path
        }

    def blobs(self, ids: Sequence[str]) -> list[bytes]:
        """The contents of many blobs, from one process."""
        stream = self.run("cat-file", "--batch", stdin="".join(f"{id}\n" for id in ids).encode())
        contents, at = [], 0
        for _ in ids:
            body = stream.index(b"\n", at) + 1
            size = int(stream[at:body].split()[2])
            contents.append(stream[body : body + size])
            at = body + size + 1
        return contents

    def read(self, commit: str, path: str) -> bytes | None:
        try:
            return self.run("cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None

    def lfs_file(self, blob: bytes) -> Path | None:
        """The content behind a Git LFS pointer, if `blob` is one and that has been fetched."""
        digest = blob[len(_LFS_POINTER) :][:64]
        if not blob.startswith(_LFS_POINTER) or not digest.isalnum():
            return None
        name = digest.decode()
        store = self.path / self.text("rev-parse", "--git-common-dir") / "lfs/objects"
        file = store / name[:2] / name[2:4] / name
        return file if file.is_file() else None

    def submodule_url(self, commit: str, path: str) -> str:
        """As `.gitmodules` writes it, so it may be relative; empty if that has none."""
        config = self.text("config", "--blob", f"{commit}:.gitmodules", "--null", "--list")
        values = dict(row.partition("\n")[::2] for row in config.split("\0"))
        keys = (key for key, value in values.items() if key.endswith(".path") and value == path)
        return values.get(next(keys, "").removesuffix("path") + "url", "")

    def ignored_paths(self) -> list[str]:
        """The work tree's ignored files. A folder that is ignored whole is one entry."""
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        return [path.rstrip("/") for path in self._paths("ls-files", *options)]

    def work_tree_paths(self) -> list[str]:
        """The tracked files, and the untracked ones that are not ignored."""
        return self._paths("ls-files", "--cached", "--others", "--exclude-standard")

    def modified_paths(self) -> list[str]:
        """The tracked files that may differ between HEAD and the work tree."""
        return self._paths("diff-index", "--name-only", "HEAD")

    def paths_under(self, commit: str, folder: str) -> list[str]:
        return self._paths("ls-tree", "-r", "--name-only", commit, "--", folder)

    def git_version(self) -> str:
        """As in `git version 2.43.0`."""
        return self.text("--version")

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def first_parent_history(self, commit: str, paths: Sequence[str] = ()) -> list[str]:
        """The ids of `commit` and its first parents, newest first."""
        return self.text("rev-list", "--first-parent", commit, "--", *paths).split()

    def log(self, *args: str) -> list[Commit]:
        rows = self.text("log", "--no-patch", "--no-show-signature", _COMMIT_FORMAT, *args)
        fields = (row.split("\x1f") for row in rows.split("\n") if row.count("\x1f") == 5)
        return [
            Commit(
                id=id,
                parent=parents.partition(" ")[0] or None,
                subject=subject,
                author=author,
                email=email,
                time=int(time),
            )
            for id, parents, subject, author, email, time in fields
        ]

    def is_ancestor(self, older: str, newer: str) -> bool:
        try:
            self.run("merge-base", "--is-ancestor", "--end-of-options", older, newer)
        except GitError:
            return False
        return True

    def merge_base(self, one: str, other: str) -> str | None:
        """None if the two commits share no history."""
        try:
            return self.text("merge-base", "--end-of-options", one, other)
        except GitError:
            return None

    def changed_paths(self, old: str, new: str) -> list[str]:
        return self._paths("diff-tree", "-r", "--name-only", "--no-renames", old, new)

    def changes(self, old: str, new: str) -> tuple[Change, ...]:
        """What turns one commit or tree into another. Submodules are left out."""
        before, after = self.entries(old), self.entries(new)
        paths = [
            path
            for path in sorted(before.keys() | after.keys())
            if before.get(path) != after.get(path)
            and (after.get(path) or before[path]).mode != _SUBMODULE
        ]
        if odd := [path for path in paths if path.encode(errors="replace").decode() != path]:
            raise BadInput(f"The file name {odd[0]!a} is not UTF-8: rename it, or leave it out.")
        written = [path for path in paths if path in after]
        contents = dict(zip(written, self.blobs([after[p].id for p in written]), strict=True))
        modes = {path: after[path].mode for path in written}
        return tuple(Change(path=p, content=contents.get(p), mode=modes.get(p)) for p in paths)

    def changed_submodules(self, old: str, new: str) -> tuple[str, ...]:
        before, after = (
            {item for item in self.entries(tree).items() if item[1].mode == _SUBMODULE}
            for tree in (old, new)
        )
        return tuple(sorted({path for path, _ in before ^ after}))

    def diff(self, old: str, new: str) -> str:
        patch = self.run("diff-tree", "-p", "--no-ext-diff", "--no-textconv", old, new)
        return patch.decode(errors="replace")

    def grep(self, tree: str, pattern: str, path: str = ".") -> list[str]:
        """`path:line:text` for each match of an extended regular expression."""
        try:
            found = self.text("grep", "-nIE", "--no-color", "-e", pattern, tree, "--", path)
        except GitError as error:
            if str(error):
                raise
            return []
        return [row.removeprefix(f"{tree}:") for row in found.split("\n")]

    def write_tree(self, base: str, changes: Iterable[Change]) -> str:
        """The tree of `base` with `changes`. Attributes cannot sweep other files into it."""
        entries, rows = self.entries(base), []
        for change in changes:
            if change.content is None:
                row = f"0 {'0' * len(base)}"
            else:
                mode = entries[change.path].mode if change.path in entries else "100644"
                store = ("hash-object", "-w", "--no-filters", "--stdin")
                row = f"{change.mode or mode} {self.text(*store, stdin=change.content)}"
            rows.append(os.fsencode(f"{row}\t{change.path}\0"))
        with temporary_index() as index:
            self.run("read-tree", base, env=index)
            self.run("update-index", "-z", "--index-info", stdin=b"".join(rows), env=index)
            return self.text("write-tree", env=index)

    def _paths(self, command: str, *args: str) -> list[str]:
        return [os.fsdecode(name) for name in self.run(command, "-z", *args).split(b"\0") if name]


def _objects_of(checkout: Path) -> Path:
    link = checkout.absolute() / ".git"
    return _linked_objects(link.parent) if os.path.isfile(link) else link / "objects"


@cache
def _linked_objects(checkout: Path) -> Path:
    """Those of a linked work tree or a submodule."""
    path = Repository(checkout)._run("rev-parse", "--git-path", "objects")
    return checkout / os.fsdecode(path.removesuffix(b"\n"))
