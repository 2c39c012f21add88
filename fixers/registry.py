"""Finds the installed fixers, the built-in ones and plug-ins alike."""

from importlib.metadata import EntryPoint, entry_points

GROUP = "repair_bot.fixers"


def is_built_in(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "repair-bot"


def installed() -> list[EntryPoint]:
    """The entry points, not yet loaded: built-in ones first, each part by name."""
    return sorted(entry_points(group=GROUP), key=lambda entry: (not is_built_in(entry), entry.name))


def describe(entry: EntryPoint) -> dict[str, str | None]:
    """A fixer's line in a listing. One that cannot be loaded says why, and hides no other."""
    kind = about = error = None
    try:
        fixer = entry.load()
        kind, about = str(fixer.kind), (fixer.__doc__ or "").strip().partition("\n")[0]
    except (Exception, SystemExit) as failure:
        error = f"{type(failure).__name__}: {failure}"
    package = entry.dist.name if entry.dist else None
    return {"name": entry.name, "kind": kind, "package": package, "about": about, "error": error}
