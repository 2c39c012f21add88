"""The error for input or settings that the user must correct."""


class BadInput(Exception):
    """Input or settings that cannot be used. The message is one line: the cause and the way out."""
