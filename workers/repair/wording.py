"""Small phrases that the report's sentences share."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listing(names: Iterable[str], most: int = 5) -> str:
    """Names as code, with a count in place of a long tail."""
    unique = list(dict.fromkeys(names))
    shown = ", ".join(f"`{name}`" for name in unique[:most])
    return f"{shown} and {len(unique) - most} more" if len(unique) > most else shown


def quoted(text: str, most: int = 200) -> str:
    """A line of a program's output, as code."""
    line = text.replace("`", "'")
    return f"`{line[:most]}…`" if len(line) > most else f"`{line}`"
