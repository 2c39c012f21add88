"""The folders that native libraries are loaded from, which may lie anywhere."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

HOMES = ("CUDA_HOME", "OPAL_PREFIX")
"""Variables that name where CUDA and Open MPI are installed."""
_LOADER_SETTINGS = Path("/etc/ld.so.conf")
# NVIDIA's images link torch against HPC-X, whose parts refer to each other.
_HPCX = "/opt/hpcx"


def library_folders() -> list[Path]:
    named = [os.environ.get(name, "") for name in HOMES]
    searched = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    folders = [*named, *searched, *_listed_in(_LOADER_SETTINGS, set()), _HPCX]
    return [Path(folder) for folder in folders if folder]


def _listed_in(file: Path, seen: set[Path]) -> Iterator[str]:
    if file.resolve() in seen or not (file.is_file() and os.access(file, os.R_OK)):
        return
    seen.add(file.resolve())
    for line in os.fsdecode(file.read_bytes()).splitlines():
        match line.partition("#")[0].split():
            case ["include", *patterns]:
                for name in (
                    name for one in patterns for name in glob.glob(str(file.parent / one))
                ):
                    yield from _listed_in(Path(name), seen)
            case [folder]:
                yield folder
