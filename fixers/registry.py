"""Finds the installed fixers, the built-in ones and plug-ins alike."""

from importlib.metadata import EntryPoint, entry_points

GROUP = "repair_bot.fixers"


def is_built_in(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "repair-bot"


def installed() -> list[EntryPoint]:
    """The entry points, not yet loaded: built-in ones first, each part by name."""
    return sorted(entry_points(group=GROUP), key=lambda entry: (not is_built_in(entry), entry.name))
