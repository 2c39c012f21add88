"""Finds the error of one failure in a CI log."""

from bot.tickets.names import Reported, sections
from workers.failures.error_lines import error_line, pytest_errors


def logged_error(text: str, failure: Reported) -> str | None:
    """Only this failure's section counts: other errors in the log may have been handled."""
    summary = error_line(failure.message)
    if summary and not failure.message.rstrip().endswith("..."):
        return summary
    starts = (at for name, at in sections(text) if failure.test.endswith(name))
    lines = pytest_errors(text, next(starts, 0))
    return next((line for line in lines if line.startswith(summary or "")), summary)
