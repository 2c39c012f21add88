"""Compares what is installed with what the repository, or a green run, says."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from packaging.specifiers import SpecifierSet

from workers.repair.report import VersionDifference
from workers.repair.upgrade.declared import PYTHON, Declaration
from workers.runner.checkout.releases import requirement_for

_Wish = tuple[str, str | None, list[SpecifierSet]]
"""A package, the file that names it, and the ranges that the file allows."""


def differences(
    installed: Mapping[str, str], declared: Sequence[Declaration], green: Mapping[str, str]
) -> dict[str, VersionDifference]:
    """One for each package that differs. A green run counts before any file."""
    found: dict[str, VersionDifference] = {}
    for name, source, allowed in (*_of_green(green, installed[PYTHON]), *_of_files(declared)):
        version = installed.get(name)
        if version and not any(one.contains(version, prereleases=True) for one in allowed):
            one = VersionDifference(
                name=name, installed=version, expected=str(allowed[-1]), source=source
            )
            found.setdefault(name, one)
    return found


def _of_green(green: Mapping[str, str], python: str) -> Iterator[_Wish]:
    for name, version in green.items():
        if requirement := requirement_for(f"{name}=={version}", python):
            yield name, None, [requirement.specifier]


def _of_files(declared: Sequence[Declaration]) -> Iterator[_Wish]:
    """A file may list a package more than once, as for several Pythons. Any of those will do."""
    for path, in_file in groupby(declared, lambda one: one.path):
        allowed: dict[str, list[SpecifierSet]] = {}
        for one in in_file:
            allowed.setdefault(one.name, []).append(one.requirement.specifier)
        yield from ((name, path, specifiers) for name, specifiers in allowed.items())
