"""Runs each command, and lists its exit status and the fields of its JSON, one fact a line."""

import io
import json
import sys
from contextlib import redirect_stdout
from unittest.mock import patch

from bot.cli import main
from tests.repos import make_repo

FILES = {
    "maps.py": "from collections import Mapping\n",
    "limits.py": """
        def check(count):
            assert count < 9
            assert count < 99
    """,
    "test_shop.py": """
        def test_maps():
            import maps

        def test_sum():
            assert 1 + 1 == 3

        def test_mended():
            pass
    """,
    "waives.txt": "test_shop.py::test_mended SKIP (#90)\n",
    ".repair-bot.toml": """
        runner.env.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"
        repair = { max_repeats = 3, fixers = ["moved-name"] }
        sweep.passes = 1
    """,
}
LOG = "FAILED test_shop.py::test_maps - ImportError: cannot import name 'Mapping'\n"
_KEYED_BY_DATA = ("env", "locals", "versions", "packages")


def fields(place, value):
    """The path to each field of a JSON value."""
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{place}[]", item)
    elif isinstance(value, dict) and not place.endswith(_KEYED_BY_DATA):
        for name, item in value.items():
            yield f"{place}.{name}"
            yield from fields(f"{place}.{name}", item)


def run(*arguments):
    """The exit status, and the JSON if any was printed."""
    command = ["repair-bot", *map(str, arguments)]
    with patch("sys.argv", command), redirect_stdout(io.StringIO()) as out:
        try:
            main()
        except SystemExit as ended:
            return int(ended.code or 0), json.loads(out.getvalue() or "null")


def command_facts(folder):
    repo = make_repo(folder / "shop", FILES)
    (log := folder / "ci.log").write_text(LOG)
    (twice := folder / "waives.txt").write_text(FILES["waives.txt"] * 2)
    here = ("--repo", repo, "--python", sys.executable)
    cases = {
        "fixers": [],
        "fix (fixed)": ["test_maps", *here],
        "fix (not reproduced)": ["test_mended", *here],
        "fix (bad input)": ["--ticket", folder / "missing.md", *here],
        "ticket show": [log],
        "triage": [log, *here],
        "scan": [repo / "limits.py"],
        "waivers list": ["--repo", repo],
        "waivers check (sound)": ["--no-collect", *here],
        "waivers check (duplicate)": [twice, "--no-collect"],
        "waivers clean": here,
        "waivers add": ["test_sum", "--bug", "91", *here],
        "submit": ["test_maps", *here],
        "jobs": [],
        "jobs show": [1],
        "jobs show (no such job)": [99],
    }
    for case, arguments in cases.items():
        status, answer = run(*case.partition(" (")[0].split(), *arguments, "--json")
        yield f"{case} exits with {status}"
        yield from fields(f"{case} gives ", answer)
    # Its status depends on the machine.
    yield from fields("doctor gives ", run("doctor", *here, "--json")[1])
