"""A clone that an agent may do anything with, and what it has changed there."""

import os
import shlex
import shutil
from pathlib import Path

from workers.git.repository import Repository

_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_OWN_FILES = {
    # Each file holds the very bytes of its blob.
    "attributes": "* -text -filter -ident -working-tree-encoding\n",
    "exclude": "__pycache__/\n*.pyc\n.*_cache/\n.hypothesis/\n.coverage\n.aider*\n",
}


class ScratchClone:
    """It holds one commit and its ancestors, and no remote or path that leads to its source."""

    def __init__(self, source: Repository, commit: str, folder: Path) -> None:
        self.path = folder / "repository"
        clone, self._own = Repository(self.path), Repository(folder / "index.git")
        kind = f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}"
        for repository, bare, info in ((clone, (), ".git/info"), (self._own, ("--bare",), "info")):
            (repository.path / info).mkdir(parents=True)
            repository.run("init", "--quiet", "--template=", kind, *bare, env=_NO_USER_SETTINGS)
            for name, text in _OWN_FILES.items():
                (repository.path / info / name).write_text(text)
        fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow"]
        spare = (f"{name}={path}" for name, path in source.spare_objects.items())
        fetch.append(f"--upload-pack={shlex.join(['env', *spare, 'git', 'upload-pack'])}")
        clone.run("-c", "core.logAllRefUpdates=false", *fetch, "--", str(source.path), commit)
        clone.run("checkout", "--quiet", "-B", "main", commit, env=_NO_USER_SETTINGS)
        # The clone's own index and settings are the agent's from here on.
        shutil.copy2(self.path / ".git/index", self._own.path)

    def touched(self) -> list[str]:
        """The files that were changed, deleted, or added and not ignored, committed or not."""
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        names = self._own.run(f"--work-tree={self.path}", *listing, env=_NO_USER_SETTINGS)
        return sorted({os.fsdecode(name) for name in names.split(b"\0") if name})
