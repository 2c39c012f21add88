"""The way out of a fixer's reasoning when no patch is safe."""


class Decline(Exception):
    """The problem is of the fixer's kind, but must be left alone. The message says why."""
