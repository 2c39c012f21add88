"""The exception that a fixer raises when no patch is safe."""


class Decline(Exception):
    """The problem is of the fixer's kind, but must be left alone. The message says why."""
