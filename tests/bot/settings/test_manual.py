import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from bot.settings.repository import RepositorySettings, parse_settings
from bot.settings.validation import model_in

MANUAL = (Path(__file__).parents[3] / "docs/settings.md").read_text("utf-8")


def defined(model: type[BaseModel], table=""):
    for name, field in model.model_fields.items():
        if inner := model_in(field.annotation):
            yield from defined(inner, f"{table}{name}.")
        else:
            yield table + name


def documented():
    for section in MANUAL.split("\n## ")[1:]:
        if heading := re.match(r"`\[+([\w.]+?)(?:\.NAME)?\]+`|Top level", section):
            table = f"{heading[1]}." if heading[1] else ""
            yield from (table + name for name in re.findall(r"(?m)^\| `(\w+)` \|", section))


def test_the_manual_lists_exactly_the_settings_that_exist():
    assert set(documented()) == set(defined(RepositorySettings))


@pytest.mark.parametrize("example", re.findall(r"(?s)```toml\n(.*?)```", MANUAL))
def test_its_examples_are_valid_and_change_something(example):
    assert parse_settings(example.encode()) != RepositorySettings()
