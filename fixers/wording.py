"""Small phrases that the sentences of proposals, reports and replies share."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 test", "1,200 tests"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """A few names as prose: "`a`, `b` and `c`"."""
    *others, last = (f"`{name}`" for name in dict.fromkeys(names))
    return f"{', '.join(others)} and {last}" if others else last


def listing(names: Iterable[str], most: int = 5) -> str:
    """Any number of names, abridged: "`a`, `b` and 3 more"."""
    return abridged((f"`{name}`" for name in names), most)


def abridged(items: Iterable[str], most: int) -> str:
    """The distinct items, with a count in place of a long tail."""
    unique = list(dict.fromkeys(items))
    shown = ", ".join(unique[:most])
    return f"{shown} and {len(unique) - most} more" if len(unique) > most else shown


def shorten(line: str, limit: int) -> str:
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def quoted(text: str, most: int = 200) -> str:
    """A line of a program's output, as code."""
    line = text.replace("`", "'")
    return f"`{line[:most]}…`" if len(line) > most else f"`{line}`"
