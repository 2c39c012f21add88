"""Builds the example's git repository: `treedraft/` as the first commit, then `history/`.

Run it with a new folder's name to get a repository to try repair-bot on.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def build(folder: Path) -> Path:
    caches = shutil.ignore_patterns("__pycache__", ".*_cache")
    shutil.copytree(HERE / "treedraft", folder, ignore=caches)
    identity = ("-c", "user.name=treedraft", "-c", "user.email=treedraft@example.com")
    # The user's own git settings could sign the commits, or run hooks on them.
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    for arguments in (
        ("init", "--quiet", "--initial-branch=main"),
        ("add", "--all"),
        ("commit", "--quiet", "--message", "Decode speculatively with draft trees"),
        ("am", "--quiet", *sorted(HERE.resolve().glob("history/*.patch"))),
    ):
        subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, check=True)
    return folder


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that does not exist yet.")
    print(build(Path(sys.argv[1])))
