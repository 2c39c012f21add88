"""The public home of `RepairOptions`, which the gate shares with the repair."""

from workers.trials.options import RepairOptions

__all__ = ["RepairOptions"]
