"""Other releases of the installed libraries, each in a folder beside the environment.

This is the one part of a run that reaches an index, so it is outside the sandbox. It takes only
wheels, with the bot's own pip: no code of the repository or of a release runs here.
"""

import os
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from workers.runner.errors import Declined

_LISTING_SECONDS = 60
_MOST_COMPANIONS = 10


def requirement_for(line: str, python: str) -> Requirement | None:
    """None for an option, a URL, or a requirement of another Python, system or extra."""
    here = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}
    try:
        requirement = Requirement(line)
        applies = requirement.marker is None or requirement.marker.evaluate(here)
    except ValueError:
        return None
    return requirement if applies and not requirement.url else None


def folder_of(release: str, releases: Path) -> Path:
    # Whatever reads a traceback knows an installed file by this name.
    return releases / release / "site-packages"


class Releases:
    """A release is named as in `chardet==5.2.0`. Each method raises `Declined`."""

    def __init__(self, folder: Path, python: str, packages: dict[str, str]) -> None:
        self._folder, self._python = folder, python
        self.installed = {str(canonicalize_name(name)): v for name, v in packages.items()}
        # One upgrade often causes several failures, and each asks for the same releases.
        self._answers: dict[tuple[str, ...], str] = {}

    def versions(self, name: str) -> list[Version]:
        """Those on the index for this Python, oldest first."""
        listed = self._pip(["index", "versions", name], _LISTING_SECONDS)
        found = []
        for word in "".join(re.findall(r"^Available versions: (.*)", listed, re.M)).split(", "):
            try:
                found.append(Version(word))
            except InvalidVersion:
                continue
        return sorted(found)

    def install(self, release: str, seconds: float) -> None:
        """With those of its dependencies that the environment lacks, or has too new."""
        target, wanted = folder_of(release, self._folder), [release]
        for _ in range(_MOST_COMPANIONS):
            options = ["--no-deps", "--no-compile", "--no-user", "--target", str(target)]
            self._pip(["install", *options, *wanted], seconds)
            if not (wanted := list(self._unmet(target).values())):
                return
        raise Declined(f"`{release}` needs too many other releases.")

    def companions(self, release: str) -> list[str]:
        """The other releases that were installed with one."""
        found = distributions(path=[str(folder_of(release, self._folder))])
        names = (f"{canonicalize_name(one.name)}=={one.version}" for one in found)
        return sorted(name for name in names if name.split("==")[0] != release.split("==")[0])

    def _unmet(self, target: Path) -> dict[str, str]:
        beside = {canonicalize_name(one.name): one for one in distributions(path=[str(target)])}
        lines = (line for one in beside.values() for line in one.requires or ())
        unmet: dict[str, str] = {}
        for needed in filter(None, (requirement_for(line, self._python) for line in lines)):
            name = canonicalize_name(needed.name)
            version = self.installed.get(name)
            if not (name in beside or (version and needed.specifier.contains(version, True))):
                unmet[name] = f"{name}{needed.specifier}"
        return unmet

    def _pip(self, words: list[str], seconds: float) -> str:
        """pip reads its own settings, such as `PIP_INDEX_URL`, and none of the repository's."""
        if tuple(words) in self._answers:
            return self._answers[tuple(words)]
        env = {k: v for k, v in os.environ.items() if not k.upper().startswith("REPAIR_BOT_")}
        env |= {
            "PIP_REQUIRE_VIRTUALENV": "0",
            "PIP_QUIET": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        python = ".".join(re.findall(r"\d+", self._python)[:3])
        only = ["--python-version", python, "--no-input"]
        # A listing builds nothing, and must show the releases that cannot be tried.
        only += [] if words[0] == "index" else ["--only-binary", ":all:"]
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "pip", *words, *only],
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=max(seconds, 1),
            )
        except subprocess.TimeoutExpired:
            raise Declined(f"pip had no answer for `{words[-1]}` in time.") from None
        if done.returncode:
            errors = re.findall(r"^ERROR: (.*)", done.stderr, re.M) or done.stderr.splitlines()
            raise Declined(f"pip could not get `{words[-1]}`: {''.join(errors[-1:])[:300]}")
        return self._answers.setdefault(tuple(words), done.stdout)
