"""The queue's settings, which stand at the top level of the service's."""

from pydantic import PositiveFloat, PositiveInt

from fixers.frozen import Frozen

HOUR = 3600


class QueueOptions(Frozen):
    lease_seconds: PositiveFloat = 30
    """A worker that is silent for this long is taken for dead, and loses its jobs."""
    wait_seconds: PositiveFloat = 24 * HOUR
    """A job that no worker starts in this time fails."""
    run_seconds: PositiveFloat = 12 * HOUR
    """A job that runs for longer than this is stopped, and fails."""
    retry_seconds: PositiveFloat = 5
    """The pause before a first retry. It doubles each time, up to ten minutes."""
    max_retries: PositiveInt = 20
    max_kills: PositiveInt = 3
    """A job whose worker dies this many times is set aside."""
    run_elsewhere: bool = False
    """With no live runner of a repair's GPU type, use another runner rather than wait."""
    keep_log_days: PositiveFloat = 30
    """After this, an ended job loses its timeline, and a routine one is deleted."""
