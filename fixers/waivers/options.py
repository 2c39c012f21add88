"""Where a repository keeps its waivers: the `[waivers]` table of its settings."""

from fixers.frozen import Frozen


class WaiverOptions(Frozen):
    file: str | None = None
    """By default, a tracked file named `waives.txt`."""
