from pathlib import Path

import pytest

from treedraft.model import TinyModel


@pytest.fixture
def target():
    return TinyModel()


@pytest.fixture
def prompt():
    return [3, 14, 15, 9, 26]


def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("waives.txt").read_text().splitlines()
    waivers = dict(line.split(" SKIP ") for line in lines if not line.startswith("#") and line)
    for item in items:
        if item.nodeid in waivers:
            item.add_marker(pytest.mark.skip(reason=waivers[item.nodeid]))
