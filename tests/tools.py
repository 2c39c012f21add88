"""Finds the real programs that tests need. One that is absent skips the test, but fails CI."""

import os
import shutil
from pathlib import Path

import pytest

from workers.runner.gpus import discover
from workers.runner.options import MachineOptions

TOOLS = Path(__file__).parents[1] / ".tools"
GPUS = discover(MachineOptions())
ON_A_GPU = [pytest.mark.gpu, pytest.mark.skipif(not GPUS, reason="needs an NVIDIA GPU")]


def absent(what, how):
    message = f"{what} is not installed: {how}, or run .ci/install"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def program(name, how):
    """The path of a program on PATH, in `.tools`, or where Debian keeps PostgreSQL."""
    folders = [os.environ["PATH"], *TOOLS.glob("*/bin"), *Path("/usr/lib/postgresql").glob("*/bin")]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or absent(name, how)


def npm_package(name):
    folder = TOOLS / "node_modules" / name
    return folder if folder.is_dir() else absent(name, f"npm install --prefix .tools {name}")


def newest_python():
    """Python 3.14, with pytest."""
    path = TOOLS / "py314/bin/python"
    how = "micromamba create --prefix .tools/py314 --channel conda-forge python=3.14 pytest"
    return str(path) if path.exists() else absent("Python 3.14", how)
