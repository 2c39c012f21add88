"""Loads the fixtures of `tests/fixtures/`, and keeps tests away from the user's own settings."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.fixtures")
pytest_plugins = [
    f"tests.fixtures.{path.stem}"
    for path in sorted(Path(__file__).with_name("fixtures").glob("[a-z]*.py"))
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(request, tmp_path_factory, monkeypatch):
    # A runner holds its GPU until it ends, so a test with two runners would wait for ever.
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name in [name for name in os.environ if name.startswith("REPAIR_BOT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REPAIR_BOT_HOME", str(tmp_path_factory.mktemp("home")))
