"""A stage of CI, wherever it is written down."""

from fixers.frozen import Frozen
from workers.waivers.roots import Selection


class StageTest(Frozen):
    text: str
    """The id as written."""
    selection: Selection
    minutes: float | None = None
    """Its `TIMEOUT`."""


class Stage(Frozen):
    name: str
    gpu_types: tuple[str, ...] = ()
    """As written, less any `*` at the ends. With none, any runner will do."""
    gpus: int | None = None
    """The fewest GPUs that it runs on."""
    post_merge: bool = False
    backend: str | None = None
    tests: tuple[StageTest, ...] = ()
    unread: tuple[str, ...] = ()
    """Each entry that could not be read, and why."""
