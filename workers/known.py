"""What a repair knows of its failures while it is still at work."""

from collections.abc import Sequence

from fixers.frozen import Frozen
from fixers.lab import Commit


class Suspect(Frozen):
    path: str
    line: int
    code: str
    why: str = ""


class KnownFailure(Frozen):
    base: str
    signature: str
    test: str
    error: str
    culprit: Commit | None = None
    suspects: tuple[Suspect, ...] = ()


def updated(known: Sequence[KnownFailure], new: KnownFailure) -> tuple[KnownFailure, ...]:
    """One entry for each failure on the newest base. A repair that starts again unsays nothing."""
    entries = {one.signature: one for one in known if one.base == new.base}
    old = entries.get(new.signature, new)
    if (new.culprit or not old.culprit) and (new.suspects or not old.suspects):
        entries[new.signature] = new
    return tuple(entries.values())
