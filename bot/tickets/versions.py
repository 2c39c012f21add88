"""Reads the versions of Python and its packages from the log of a CI run."""

import re

from packaging.utils import canonicalize_name

from bot.tickets.logs import clean
from bot.tickets.read import load, text_of
from fixers.errors import BadInput

_NAME, _VERSION = r"([A-Za-z][\w.-]{0,99}?)", r"(\d[\w.!+]{0,40})"
_ON_A_LINE = re.compile(
    "|".join(
        (
            rf"^[ +]{{0,9}}{_NAME}(?:==| {{1,99}}){_VERSION} *$",  # `pip freeze`, `pip list` and uv
            rf"^Requirement already satisfied: {_NAME}(?![\w.-]).{{0,999}} \({_VERSION}\)$",
            rf"\b(?:Installing|Updating|Downgrading) {_NAME} \((?:\S{{1,40}} -> )?{_VERSION}\)",
            rf"\bInstall {_NAME} {_VERSION} successful",
            r"(?:-- |Using |set up )C?(Python) \(?(3\.\d+\.\d+)",
        )
    ),
    re.MULTILINE,
)
_LIST = re.compile(r"(?:Successfully installed|-- Python [\w.]+,) (.*)")
_ITEM = re.compile(rf"(?<!\S){_NAME}-{_VERSION}(?![\w.-])")


def load_versions(source: str) -> dict[str, str]:
    data, name = load(source)
    if not (found := versions_in(text_of(data, name))):
        raise BadInput(
            f"{name} names no version: give a log of pip, uv or Poetry, or `pip freeze`."
        )
    return found


def versions_in(log: str) -> dict[str, str]:
    """Where a package was installed twice, the later version counts."""
    found: dict[str, str] = {}
    for line in clean(log).splitlines():
        pairs = [tuple(filter(None, groups)) for groups in _ON_A_LINE.findall(line)]
        pairs += [pair for items in _LIST.findall(line) for pair in _ITEM.findall(items)]
        found |= {canonicalize_name(name): version for name, version in pairs}
    return found
