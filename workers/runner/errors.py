"""The error that the runner turns into a run's `obstacle`."""


class Declined(Exception):
    """The tests cannot run here. The message says why, and the way out."""
