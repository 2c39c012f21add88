"""A class's name finds one definition."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for package in ("bot", "fixers", "workers"):
        for file in (ROOT / package).rglob("*.py"):
            for name in re.findall(r"^class (\w+)", file.read_text("utf-8"), re.MULTILINE):
                homes[name].append(file.relative_to(ROOT).as_posix())

    assert "Runner" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
