"""Prints what the runner must know of this interpreter, importing none of its packages."""

from __future__ import annotations

import compileall
import glob
import json
import os
import platform
import re
import site
import sys
from importlib.util import find_spec
from urllib.parse import unquote, urlparse


def main() -> None:
    # The sandbox mounts the guest read-only, so this is the one chance to cache its bytecode.
    compileall.compile_dir(os.path.dirname(__file__), quiet=2)
    guest = os.path.dirname(os.path.dirname(__file__))
    path = [entry for entry in sys.path if entry != guest and os.path.exists(entry)]
    installed = [info for entry in path for info in _listed(entry, "*.dist-info")]
    facts = {
        "executable": sys.executable,
        "version": platform.python_version(),
        "prefixes": sorted({sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix}),
        "path": path,
        "editable": [folder for folder in map(_editable_folder, installed) if folder],
        "user_base": site.getuserbase() if site.ENABLE_USER_SITE else None,
        "has_pytest": find_spec("pytest") is not None,
        "packages": dict(map(_name_and_version, reversed(installed))),
        "cuda": _cuda_of_torch(path),
    }
    print("\n" + json.dumps(facts))


def _listed(folder: str, pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(folder), pattern))


def _name_and_version(info: str) -> tuple[str, str]:
    name, _, version = os.path.basename(info).removesuffix(".dist-info").partition("-")
    return name.lower(), version


def _editable_folder(info: str) -> str | None:
    try:
        with open(os.path.join(info, "direct_url.json"), encoding="utf-8") as file:
            direct_url = json.load(file)
    except (OSError, ValueError):
        return None
    editable = direct_url.get("dir_info", {}).get("editable")
    return unquote(urlparse(direct_url["url"]).path) if editable else None


def _cuda_of_torch(path: list[str]) -> str | None:
    for name in (name for entry in path for name in _listed(entry, "torch/version.py")):
        with open(name, encoding="utf-8") as file:
            found = re.search(r"^cuda\b.*= ['\"]([\d.]+)", file.read(), re.MULTILINE)
        return found[1] if found else None
    return None
