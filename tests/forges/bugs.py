"""A tiny library that is quick to repair: two modules import names that Python has moved."""

GOOD = """\
from collections.abc import {name}


def holds(value):
    return isinstance(value, {name})
"""
BAD = GOOD.replace("collections.abc", "collections")
TESTS = """
import subprocess
import sys

import pytest


def test_unrelated():
    assert sorted("ba") == ["a", "b"]


@pytest.mark.parametrize("size", range(10))
def test_maps(size):
    from maps import holds

    assert holds(dict.fromkeys(range(size)))


@pytest.mark.parametrize("module", ["maps", "letters"])
def test_script(module):
    subprocess.run([sys.executable, f"{module}.py"], check=True)


def test_arithmetic():
    assert 1 + 1 == 3
"""
QUICK = """
[runner]
env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }

[repair]
max_repeats = 3
fixers = ["moved-name", "api-drift"]
"""
FILES = {
    "maps.py": BAD.format(name="Mapping"),
    "letters.py": "from base64 import encodestring\n\nprint(encodestring(bytes(3)))\n",
    ".repair-bot.toml": QUICK,
    "test_library.py": TESTS,
}
MENDED = {"maps.py": GOOD.format(name="Mapping")}


def report_of(test):
    """An issue's title and body."""
    return f"{test} fails", f"Seen on the nightly run:\n\n    FAILED test_library.py::{test}\n"
