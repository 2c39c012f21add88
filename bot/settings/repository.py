"""A repository's settings: `.repair-bot.toml` and its templates, as a commit has them."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from bot.settings.commands import CommandOptions
from bot.settings.pull_request import PullRequestOptions
from bot.settings.stages import StagesOptions
from bot.settings.sweep import SweepOptions
from bot.settings.validation import read_toml, respelt, suggestion, validate
from fixers.errors import BadInput
from fixers.frozen import Frozen
from fixers.waivers.options import WaiverOptions
from workers.git import Repository
from workers.runner.options import RunnerOptions
from workers.text import decode
from workers.trials.options import RepairOptions

FILE = ".repair-bot.toml"
TEMPLATE_FOLDER = ".repair-bot/templates/"


class RepositorySettings(Frozen):
    preset: str | None = None
    """A bundled set of values to start from."""
    runner: RunnerOptions = RunnerOptions()
    repair: RepairOptions = RepairOptions()
    waivers: WaiverOptions = WaiverOptions()
    sweep: SweepOptions = SweepOptions()
    stages: StagesOptions = StagesOptions()
    commands: CommandOptions = CommandOptions()
    pull_request: PullRequestOptions = PullRequestOptions()
    templates: dict[str, str] = {}
    """Templates in place of the built-in ones, by file name."""


def read_settings(repository: Repository, commit: str) -> RepositorySettings:
    """The settings in `commit`, which must be of the base branch and never of a pull request."""
    settings = parse_settings(repository.read(commit, FILE))
    templates = {
        path.removeprefix(TEMPLATE_FOLDER): decode(repository.read(commit, path) or b"", path).text
        for path in repository.paths_under(commit, TEMPLATE_FOLDER)
        if path.endswith(".j2")
    }
    return settings.model_copy(update={"templates": settings.templates | templates})


def parse_settings(data: bytes | None) -> RepositorySettings:
    own = respelt(RepositorySettings, read_toml(data or b"", FILE), FILE)
    preset = _preset(str(own["preset"])) if "preset" in own else {}
    if isinstance(runner := own.get("runner"), dict) and "setup" in runner:
        # That belongs to the preset's own `setup`.
        preset.get("runner", {}).pop("prefer_built", None)
    return validate(RepositorySettings, _merged(preset, own), FILE)


def presets() -> dict[str, Traversable]:
    folder = files(__package__) / "presets"
    return {path.name.removesuffix(".toml"): path for path in folder.iterdir()}


def _preset(name: str) -> dict[str, Any]:
    path = presets().get(name.lower().replace("-", "_"))
    if path is None:
        raise BadInput(f"{FILE}: there is no preset {name!r}. {suggestion(name, presets())}")
    return read_toml(path.read_bytes(), path.name)


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value replaces the preset's."""
    tables = {
        key: _merged(under[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(under.get(key), dict)
    }
    return under | over | tables
