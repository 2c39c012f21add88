"""A plug-in and a settings file, as they were written for the release."""

import sys
import tomllib

from bot.settings.repository import parse_settings
from tests.contracts.service_day import RELEASE
from tests.examples.test_plugin import FILES
from tests.repos import git, make_repo

QUICK = """
    runner.env.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"
    repair = { max_repeats = 3, fixers = ["missing-await"] }
"""


def install(plugin, site):
    """What pip would write, without the seconds that it takes."""
    project = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]
    (metadata := site / "plugin-0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\n")
    ((group, entries),) = project["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    for module in plugin.glob("*.py"):
        (site / module.name).write_bytes(module.read_bytes())
    return site


def test_the_released_plugin_loads_and_repairs(repair_bot, tmp_path, monkeypatch):
    site = install(RELEASE / "plugin", tmp_path / "site")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    listed = repair_bot("fixers", "--json").json[-1]
    assert (listed["name"], listed["kind"], listed["error"]) == ("missing-await", "pattern", None)

    repo = make_repo(tmp_path / "repo", FILES | {".repair-bot.toml": QUICK})
    ended = repair_bot("fix", "test_price", "--repo", repo, "--python", sys.executable, "--json")
    assert (ended.status, ended.json["fixers"]) == (0, ["missing-await"])
    assert "item = await fetch()" in git(repo, "show", f"{ended.json['commit']}:shop.py")


def values(table, place=""):
    if not isinstance(table, dict | list):
        return {(place, table)}
    items = table.items() if isinstance(table, dict) else enumerate(table)
    return {pair for key, value in items for pair in values(value, f"{place}.{key}")}


def test_every_released_setting_is_read_as_written():
    text = (RELEASE / "repair-bot.toml").read_text()
    read = parse_settings(text.encode()).model_dump(mode="json", by_alias=True)
    assert values(tomllib.loads(text)) - values(read) == set()
