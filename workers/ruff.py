"""ruff on one file's text, under the repository's own configuration. It runs none of its code."""

import json
import subprocess
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from ruff.__main__ import find_ruff_bin

from fixers.errors import BadInput
from fixers.source import Source
from workers.scratch import scratch_folder
from workers.text import decode

_CONFIGS = ("pyproject.toml", "ruff.toml", ".ruff.toml")
# With no configuration, only findings that any project would mind.
_DEFAULTS = ("--isolated", "--select=F,E9", "--ignore=F403,F405", "--target-version=py313")
_CHECK = ("check", "--no-fix", "--no-fix-only", "--output-format=json")
_TOO_NEW = "syntax was added in"
_FAILED = 2


class Ruff:
    def __init__(self, source: Source, path: str) -> None:
        self._path = path
        folders = PurePosixPath(path).parents
        names = (str(folder / name) for folder in folders for name in _CONFIGS)
        self._configs = {name: source.read(name) for name in names if name in source}

    @cached_property
    def tools(self) -> dict[str, Any]:
        """The `[tool]` tables that apply to the file; the nearest file's win."""
        tools: dict[str, Any] = {}
        for name, data in reversed(self._configs.items()):
            try:
                table = tomllib.loads(decode(data, name).text)
            except (BadInput, tomllib.TOMLDecodeError):
                continue
            tools |= table.get("tool", {}) if name.endswith("pyproject.toml") else {"ruff": table}
        return tools

    def findings(self, text: str) -> Counter[tuple[str, str]]:
        """How often each rule fires, by its code and message."""
        own = self._run(text, *_CHECK) if "ruff" in self.tools else None
        found = json.loads(own or self._run(text, *_CHECK, *_DEFAULTS) or "[]")
        kept = (item for item in found if own or _TOO_NEW not in item["message"])
        return Counter((item["code"] or "syntax", item["message"]) for item in kept)

    def too_new(self, text: str, python: str) -> list[tuple[int, str]]:
        """Each use of syntax that came after a release of Python: its line, and a message."""
        target = f"--target-version=py{''.join(python.split('.')[:2])}"
        found = json.loads(self._run(text, *_CHECK, "--isolated", "--select=E9", target) or "[]")
        return [(i["location"]["row"], i["message"]) for i in found if _TOO_NEW in i["message"]]

    def fixed(self, text: str, rules: Sequence[str]) -> str:
        """The text after the safe fixes of `rules`."""
        fix = ("check", "--fix-only", "--no-unsafe-fixes", f"--select={','.join(rules)}")
        return self._run(text, *fix) or self._run(text, *fix, "--isolated") or text

    def formatted(self, text: str, *options: str) -> str | None:
        return self._run(text, "format", *options)

    def _run(self, text: str, *args: str) -> str | None:
        with scratch_folder("lint") as folder:
            for name, data in self._configs.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            # Import sorting tells the repository's own packages by their folders.
            Path(folder, self._path).parent.mkdir(parents=True, exist_ok=True)
            done = subprocess.run(
                [find_ruff_bin(), *args, "--no-cache", "--quiet", f"--stdin-filename={self._path}"],
                input=text.encode(errors="replace"),
                capture_output=True,
                cwd=folder,
                env={},
            )
        return None if done.returncode >= _FAILED else done.stdout.decode()
