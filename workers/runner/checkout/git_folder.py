"""The `.git` of a scratch tree, for tests that call git. The checkout's own is never shown."""

import hashlib
import threading
from functools import cached_property, lru_cache
from pathlib import Path

from workers.git import Change, GitError, Repository
from workers.git.replica import Replica
from workers.runner.checkout.trees import FOLDER, Item, Listing
from workers.runner.errors import Declined

IDENTITY = "[user]\nname = repair-bot\nemail = repair-bot@localhost\n"
"""The `~/.gitconfig` of tests that make commits."""
_CONFIG = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


class GitFolder:
    def __init__(self, repository: Repository, shared: Path, seen_as: Path) -> None:
        """The history goes under `shared`, which runs may read at the path `seen_as`."""
        self._repository, self._shared, self._seen_as = repository, shared, seen_as
        self.is_needed = False
        """Until a run asks for git the folder is empty, as a long history is slow to copy."""
        self._lock = threading.Lock()
        self._cached = lru_cache(maxsize=6)(self._list)

    def files(self, commit: str, changes: tuple[Change, ...]) -> Listing:
        if not (self.is_needed and commit):
            return {".git": Item(FOLDER, "", b"")}
        try:
            with self._lock:
                return self._cached(commit, changes)
        except GitError as error:
            raise Declined(
                f"The tests call git, and the history cannot be copied ({error}): run `git fsck`."
            ) from None

    @cached_property
    def _replica(self) -> Replica:
        return Replica(self._repository, self._shared / "history.git")

    def _list(self, commit: str, changes: tuple[Change, ...]) -> Listing:
        replica = self._replica
        refs, index = replica.add(commit, changes)
        branch = f"refs/heads/{replica.branch}"
        texts = {
            "HEAD": f"ref: {branch}\n",
            branch: f"{refs.pop(branch)}\n",
            "config": _CONFIG if replica.hash == "sha256" else "[core]\nbare = false\n",
            "packed-refs": "".join(f"{id} {name}\n" for name, id in sorted(refs.items())),
            "objects/info/alternates": f"{self._seen_as}/history.git/objects\n",
        }
        files = {name: text.encode() for name, text in texts.items()} | {"index": index}
        if shallow := replica.shallow:
            if changes and commit.encode() in shallow:
                shallow += f"{refs[f'refs/replace/{commit}']}\n".encode()
            files["shallow"] = shallow
        return {
            f".git/{name}": Item("100644", hashlib.sha256(data).hexdigest(), data)
            for name, data in files.items()
        }
