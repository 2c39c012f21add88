"""A fixer's before and after examples: its tests and its page in the manual.

They are in `examples.toml` in the fixer's folder, as `[[example]]` tables.
"""

import tomllib
from importlib.resources import files
from typing import Literal

from fixers.frozen import Frozen
from fixers.problem import Remark


class LaterCommit(Frozen):
    subject: str
    files: dict[str, str]


class FixerExample(Frozen):
    name: str
    about: str
    before: dict[str, str]
    """The files of the first commit."""
    history: tuple[LaterCommit, ...] = ()
    tests: tuple[str, ...] = ()
    remark: Remark | None = None
    intent: Literal["intended", "unintended"] | None = None
    """What a person says of the culprit's change."""
    after: dict[str, str] = {}
    """The whole text of each changed file. Empty where the code must be left alone."""
    draft: bool = False
    needs_gpu: bool = False
    says: tuple[str, ...] = ()
    """Phrases that the report must hold, such as the reason for declining."""


def examples_of(package: str) -> list[FixerExample]:
    path = files(package) / "examples.toml"
    tables = tomllib.loads(path.read_text("utf-8"))["example"] if path.is_file() else []
    return [FixerExample.model_validate(table) for table in tables]
