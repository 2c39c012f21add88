"""Where a repository keeps its waivers: the `[waivers]` table of its settings."""

from fixers.frozen import Frozen


class WaiverOptions(Frozen):
    file: str | None = None
    """By default, a tracked file named `waives.txt`."""
    roots: tuple[str, ...] = ()
    """The folders that ids start from, tried in order. By default, found from the tracked paths."""
    exact: tuple[str, ...] = ()
    """Folders in which a waiver covers only the very id, and no whole function, class or file."""
    sorted: bool | None = None
    """Put new lines in sorted order. By default, if the file has three or more and is in order."""
    platforms: tuple[str, ...] = ()
    """CI's own names for platforms, such as `DGX_H100`, for new lines that no stage has named."""
