"""The queue's settings, which stand at the top level of the service's."""

from typing import Annotated

from pydantic import Field, PositiveInt

from fixers.frozen import Frozen

HOUR = 3600
Duration = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class QueueOptions(Frozen):
    lease_seconds: Duration = 30
    """A worker that is silent for this long is taken for dead, and loses its jobs."""
    wait_seconds: Duration = 24 * HOUR
    """A job that no worker starts in this time fails."""
    run_seconds: Duration = 12 * HOUR
    """A job that runs for longer than this is stopped, and fails."""
    retry_seconds: Duration = 5
    """The pause before a first retry. It doubles each time, up to ten minutes."""
    max_retries: PositiveInt = 20
    max_kills: PositiveInt = 3
    """A job whose worker dies this many times is set aside."""
    run_elsewhere: bool = False
    """With no live runner of a repair's GPU type, use another runner rather than wait."""
    keep_log_days: Duration = 30
    """After this, an ended job loses its timeline, and a routine one is deleted."""
