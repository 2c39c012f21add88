"""The repair's settings: the `[repair]` table of a repository's."""

from pydantic import Field, PositiveFloat, PositiveInt

from fixers.frozen import Frozen


class RepairOptions(Frozen):
    budget: PositiveFloat = 240
    """Seconds for one repair."""
    suite: tuple[str, ...] = ()
    """pytest arguments that select the wider suite."""
    required: tuple[str, ...] = ()
    """Tests that every patch must keep passing. If set, they are the related tests."""
    fixers: tuple[str, ...] | None = None
    """The fixers to use; by default all that are installed."""
    max_repeats: int = Field(default=10, ge=3)
    """The most runs with the patch, and without it, where runs are cheap."""
    runs: PositiveInt | None = None
    """How often to run a test to see whether it is flaky; by default, what fits the budget."""
    slow_after: PositiveFloat = 600
    """A test that takes more seconds than this is slow, and is repeated less."""
    bisect_slow_tests: bool = False
    guess_on_slow_tests: bool = False
    draft_model_patches: bool = True
    """If false, a model's or an agent's patch is no draft when the gate finds it sufficient."""
    seed_flaky_tests: bool = False
    """Offer a draft that seeds a flaky test."""
