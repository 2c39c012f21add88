"""What a report says of an upgrade."""

from collections.abc import Sequence

from workers.repair.report import CulpritPackage, VersionDifference
from workers.repair.upgrade.declared import PYTHON


def suspected(suspects: Sequence[VersionDifference]) -> str:
    first = suspects[0]
    return (
        f"No commit was found guilty, and the failing calls use {_mismatch(first)}. "
        f"{_way_back(first)}"
    )


def proved(package: CulpritPackage, suspects: Sequence[VersionDifference]) -> str:
    text = (
        f"`{package.name}` {package.bad} breaks the test, which passes with {package.good}. "
        "No patch was found that follows the change."
    )
    own = next((one for one in suspects if one.name == package.name), None)
    return f"{text} The tests ran with {_mismatch(own)}. {_way_back(own)}" if own else text


def untested(difference: VersionDifference) -> str:
    return f"The patch was only tested with {_mismatch(difference)}."


def needs_newer(package: CulpritPackage) -> str:
    return (
        f"With the patch, the test no longer passes on `{package.name}` {package.good}: "
        "change the requirement, and any lock file, with it."
    )


def _mismatch(one: VersionDifference) -> str:
    where = f"`{one.source}` asks for" if one.source else "the green run had"
    return f"`{one.name}` {one.installed}, where {where} `{one.expected}`"


def _way_back(one: VersionDifference) -> str:
    if one.name == PYTHON:
        return "Name such an interpreter with `--python`."
    return f"To go back: `pip install '{one.name}{one.expected}'`."
