"""A repository with one waiver of every kind."""

import json
import sys
from textwrap import dedent

from typer.testing import CliRunner

from bot.cli import build

WAIVES = "qa/lists/waives.txt"
# This environment's pytest plugins would double the cost of every small run.
LEAN = 'runner.env.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"\n'

CONFTEST = """
    from pathlib import Path

    import pytest

    def pytest_collection_modifyitems(items):
        lines = (Path(__file__).parents[1] / "lists/waives.txt").read_text().splitlines()
        waived = {line.split(" SKIP")[0] for line in lines if " SKIP" in line}
        for item in items:
            if item.nodeid.removeprefix("qa/e2e/") in waived:
                item.add_marker(pytest.mark.skip(reason="waived"))
"""


def files(tests, waives, **more):
    settings = dedent(more.get(".repair-bot.toml", ""))
    return {
        "pytest.ini": "[pytest]\n",
        "qa/e2e/conftest.py": CONFTEST,
        "qa/e2e/test_a.py": tests,
        WAIVES: waives,
        **more,
        ".repair-bot.toml": LEAN + settings,
    }


def invoke(*args):
    return CliRunner().invoke(build(), ["waivers", *map(str, args)], catch_exceptions=False)


def run(command, repo, *args):
    """The JSON of a command that runs tests."""
    done = invoke(command, *args, "--repo", repo, "--python", sys.executable, "--json")
    return json.loads(done.stdout)
