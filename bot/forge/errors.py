"""Permanent and temporary errors of a forge or a tracker. No message holds a secret."""

from fixers.errors import BadInput


class Refused(BadInput):
    """Asking again will not help: the request, the rights or the settings are wrong."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Exception):
    """Ask again later. A write that ends this way may have been done."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds that a rate limit asks for."""
