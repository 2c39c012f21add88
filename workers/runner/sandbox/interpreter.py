"""Finds the repository's interpreter, and installs the guest for it."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from pydantic import ValidationError

from fixers.errors import BadInput
from fixers.frozen import Frozen

GUEST = "_repair_bot_guest"
_DESCRIBE_SECONDS = 120
_GPU_PACKAGE = re.compile(r"nvidia_cu|cupy|tensorrt|triton|.*cuda|.*_gpu")


class Interpreter(Frozen):
    executable: Path
    version: str
    prefixes: tuple[Path, ...]
    path: tuple[Path, ...]
    editable: tuple[Path, ...]
    """The source folders of editable installs."""
    user_base: Path | None
    has_pytest: bool
    packages: dict[str, str]
    """Versions by name, in lower case with underscores."""
    cuda: str | None
    """The version that torch was built for."""

    @property
    def can_use_gpus(self) -> bool:
        return self.cuda is not None or any(map(_GPU_PACKAGE.match, self.packages))

    def versions(self, *names: str) -> dict[str, str]:
        found = {name: self.packages.get(name.lower().replace("-", "_")) for name in names}
        return {"Python": self.version, **{name: v for name, v in found.items() if v}}


def find_python(named: str | None, checkout: Path | None) -> str:
    """The one that was named, else the active environment's, the checkout's, or the bot's own."""
    if named:
        found = shutil.which(os.path.expanduser(named))
        if found is None:
            raise BadInput(f"There is no interpreter {named}: name the repository's with --python.")
        return os.path.abspath(found)
    environments = [
        os.environ.get("VIRTUAL_ENV"),
        *(checkout / name for name in (".venv", "venv") if checkout),
        os.environ.get("CONDA_PREFIX"),
    ]
    candidates = (Path(folder, "bin/python") for folder in environments if folder)
    return str(next((python for python in candidates if python.exists()), _default_python()))


def install_guest(folder: Path) -> None:
    """Copy it under a unique name, so that it hides no `workers` package of a repository."""
    source = Path(__file__).parents[1] / "guest"
    shutil.copytree(source, folder / GUEST, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / GUEST / "sitecustomize.py").rename(folder / "sitecustomize.py")


def describe(python: str, guest: Path) -> Interpreter:
    inherited = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONUSERBASE", "PYENV_VERSION", "PYENV_ROOT")
    env = {name: os.environ[name] for name in inherited if name in os.environ}
    try:
        done = subprocess.run(
            [python, "-m", GUEST, "describe"],
            cwd=guest,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DESCRIBE_SECONDS,
        )
        interpreter = Interpreter.model_validate_json(done.stdout.strip().rpartition(b"\n")[2])
    except (OSError, subprocess.TimeoutExpired, ValidationError):
        raise BadInput(
            f"{python} does not run as Python 3.9 or later: name the repository's with --python."
        ) from None
    if not interpreter.has_pytest:
        raise BadInput(f"{python} has no pytest: install it there, or name another with --python.")
    return interpreter


def _default_python() -> str:
    return sys.executable if find_spec("pytest") else shutil.which("python3") or sys.executable
