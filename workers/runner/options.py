"""The runner's settings."""

from fixers.frozen import Frozen


class RunnerOptions(Frozen):
    """How a repository's tests are run: the `[runner]` table of its settings."""

    pythonpath: tuple[str, ...] = ()
    """Import roots, relative to the repository."""
    timeout: float = 3600
    """Seconds for one run."""


class MachineOptions(Frozen):
    """What this machine offers and allows: the operator's to set, never a repository's."""

    slots: int | None = None
    """Trials at once; by default one for each core."""
