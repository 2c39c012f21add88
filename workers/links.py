"""Follows a commit's symbolic links to its own files, without touching the disk."""

import posixpath
from collections.abc import Collection, Mapping

_MOST_LINKS = 40


def linked_files(files: Collection[str], targets: Mapping[str, str]) -> dict[str, str]:
    """The real file for each path that leads to a Python file through a link."""
    real = {link: to for link in targets if (to := _followed(link, targets))}
    found = {link: to for link, to in real.items() if to in files and link.endswith(".py")}
    modules = {path: path for path in files if path.endswith(".py")} | found
    for link, folder in real.items():
        if folder not in files and not link.startswith(f"{folder}/"):
            inside = (path for path in modules if path.startswith(f"{folder}/"))
            found |= {link + path.removeprefix(folder): modules[path] for path in inside}
    return found


def _followed(link: str, targets: Mapping[str, str]) -> str | None:
    """None for a link that leaves the repository, or goes round in a circle."""
    path, ahead, left = "", link.split("/"), _MOST_LINKS
    while ahead:
        path = posixpath.normpath(posixpath.join(path, ahead.pop(0)))
        if path == "..":
            return None
        if target := targets.get(path):
            if target.startswith("/") or not left:
                return None
            path, ahead, left = posixpath.dirname(path), [*target.split("/"), *ahead], left - 1
    return path
