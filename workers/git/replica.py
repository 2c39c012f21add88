"""A bare copy of a repository's history: the commits that are asked for, and their tags.

No setting, hook, remote, stash, reflog or other branch is copied.
"""

from collections.abc import Sequence
from pathlib import Path

from workers.git.repository import Change, Repository, temporary_index


class Replica:
    def __init__(self, original: Repository, path: Path) -> None:
        self._original, self._copy = original, Repository(path)
        self._commits: list[str] = []
        path.mkdir(exist_ok=True)
        self.hash = original.text("rev-parse", "--show-object-format")
        self._copy.run("init", "--bare", "--template=", f"--object-format={self.hash}")
        self.branch = original.text("branch", "--show-current") or "main"
        shallow = original.path / original.text("rev-parse", "--git-path", "shallow")
        self.shallow = shallow.read_bytes() if shallow.exists() else b""

    def add(self, commit: str, changes: Sequence[Change]) -> tuple[dict[str, str], bytes]:
        """The refs and the index of a clean checkout of `commit` with `changes`.

        The changes replace the commit's tree, so its id and its tags are those of every trial.
        """
        form = "--format=%(refname) %(objectname)"
        rows = self._original.text("for-each-ref", form, f"--merged={commit}", "refs/tags")
        refs = dict(row.split() for row in rows.splitlines())
        if commit not in self._commits:
            wanted = "\n".join([commit, *refs.values(), *(f"^{c}" for c in self._commits), ""])
            pack = ("pack-objects", "--revs", "--quiet", "--missing=allow-promisor", "--window=0")
            # git writes a pack beside the objects that it reads, and then moves it.
            places = {
                "GIT_OBJECT_DIRECTORY": str(self._copy.path / "objects"),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{self._objects()}"',
            }
            name = str(self._copy.path / "objects/pack/pack")
            self._original.run(*pack, name, stdin=wanted.encode(), env=places)
            self._commits.append(commit)
        refs[f"refs/heads/{self.branch}"] = tree = commit
        if changes:
            tree = self._copy.write_tree(commit, changes)
            rest = self._copy.run("cat-file", "commit", commit).partition(b"\n")[2]
            store = ("hash-object", "-w", "-t", "commit", "--literally", "--stdin")
            text = f"tree {tree}\n".encode() + rest
            refs[f"refs/replace/{commit}"] = self._copy.text(*store, stdin=text)
        with temporary_index() as index:
            self._copy.run("-c", "core.splitIndex=false", "read-tree", tree, env=index)
            return refs, Path(index["GIT_INDEX_FILE"]).read_bytes()

    def _objects(self) -> Path:
        return self._original.path / self._original.text("rev-parse", "--git-path", "objects")
