"""Writes a repository's first settings: what its files show, and the rest as comments."""

import textwrap
from collections.abc import Iterator
from pathlib import PurePosixPath

from pydantic import BaseModel

from bot.settings.reference import Setting, as_toml, settings_of
from bot.settings.repository import RepositorySettings, presets
from bot.setup.testpaths import suite_of
from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.runner.checkout.layout import import_roots
from workers.waivers.file import WaiverFile

_HEADER = """\
# Settings for repair-bot, which reads them from the base branch: commit this file.
# A line that is commented out shows the default, where there is one.
"""
_RECOMMENDED: dict[str, object] = {"pull_request.update_expectations": True}
"""Off by default only so that older settings files behave as they did."""


def findings(source: Source) -> dict[str, object]:
    """Values by dotted name."""
    paths = [PurePosixPath(path) for path in source.paths if path.endswith(".py")]
    packages = {path.parent for path in paths if path.name == "__init__.py"}
    if preset := next((name for name in presets() if PurePosixPath(name) in packages), None):
        # That project's own CI answers `/bot`.
        return {"preset": preset, "commands.prefix": "/repair"} | _RECOMMENDED
    waivers = WaiverFile.find(source, WaiverOptions())
    found = {
        "runner.pythonpath": import_roots(source.paths, ()),
        "repair.suite": suite_of(source),
        "waivers.file": waivers and waivers.path,
    }
    return {name: value for name, value in found.items() if value} | _RECOMMENDED


def settings_text(found: dict[str, object]) -> str:
    lines = [_HEADER]
    for setting in settings_of(RepositorySettings):
        if isinstance(setting.default, BaseModel):
            lines.append(f"\n[{setting.name}]")
            for inner in settings_of(type(setting.default)):
                lines += _lines(inner, found.get(f"{setting.name}.{inner.name}"))
        else:
            lines += _lines(setting, found.get(setting.name))
    return "\n".join(lines) + "\n"


def _lines(setting: Setting, found: object) -> Iterator[str]:
    # Tables of their own have no one-line form; the manual shows them.
    if isinstance(setting.default, dict) or "[[" in setting.meaning:
        return
    yield from textwrap.wrap(setting.meaning, 100, initial_indent="## ", subsequent_indent="## ")
    if found:
        yield f"{setting.name} = {as_toml(found)}"
    else:
        default = "" if setting.default is None else as_toml(setting.default)
        yield f"# {setting.name} = {default}".rstrip()
