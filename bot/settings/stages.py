"""Where a repository's stages come from: the `[stages]` table of its settings."""

from pydantic import NonNegativeInt, PositiveFloat

from fixers.frozen import Frozen


class StageOptions(Frozen):
    tests: tuple[str, ...]
    """Ids from the repository's root, each perhaps with `-k`, `-m` or `TIMEOUT (minutes)`."""
    gpu: str | None = None
    """A GPU type, or a pattern such as `*h100*`. By default, any runner."""
    gpus: NonNegativeInt | None = None
    post_merge: bool = False
    backend: str | None = None
    timeout_minutes: PositiveFloat | None = None
    """For each test that has no `TIMEOUT` of its own."""


class StagesOptions(Frozen):
    test_db: str | None = None
    """The folder of YAML test lists. By default, every tracked folder named `test-db`."""
    named: dict[str, StageOptions] = {}
    """Stages written here, as `[stages.named.NAME]`."""
