"""How waivers are retested and added: the `[sweep]` table of a repository's settings."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fixers.frozen import Frozen


class SweepOptions(Frozen):
    passes: PositiveInt = 10
    """Runs that must all pass, each under another seed, before a waiver goes."""
    slow_seconds: PositiveFloat = 600
    """A test is slow if one run takes longer than this."""
    slow_passes: PositiveInt = 3
    """The passes that a slow test needs."""
    relapse_factor: PositiveInt = 5
    """Multiplies the passes for a test that was given back and then waived again."""
    marks: bool = True
    """Also retest `skip` and `xfail` marks whose reason cites a bug."""
    remove_vanished: bool = False
    """Also remove a waiver whose test no longer exists."""
    every_hours: NonNegativeFloat = 24
    """Time between the service's sweeps; 0 for none."""
    branches: tuple[str, ...] = ()
    """Branches to sweep besides the default one, in whose settings they are listed."""
    gpu_minutes: PositiveFloat = 120
    """What one of the service's sweeps may spend."""
    pull_requests: Literal["per-sweep", "per-bug"] = "per-sweep"
    repair: bool = False
    """Have the service repair a waived test that still fails every time."""
    waive_unfixed: bool = False
    """Have the service open a pull request that waives a failure for which it found no fix."""
