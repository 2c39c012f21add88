"""Reads a successor out of a library's own words, today's or an older release's."""

import re

from fixers.drift.errors import LocatedError
from fixers.lab import Lab, OldWarning

ADVICE = re.compile(
    r"(?i:use|using|call|pass|import|available (?:as|under|from|in)|(?:moved|renamed|switch) to"
    r"|in favou?r of|(?:replaced|superseded) (?:by|with)|now called|prefer)"
    r"(?: the| it| directly| from| new| method| function| keyword| argument| parameter)*"
    r" [`'\"]*\.?([A-Za-z_][\w.]*\w)(?:\(\))?(\(\w|\.\w|[`'\"]* (?:or|and) [`'\"])?"
)
"""The name; and whatever makes it no plain successor: arguments, or a second name."""


def advised(message: str) -> list[str]:
    return [name for name, is_more in ADVICE.findall(message) if not is_more]


def warnings_about(name: str, error: LocatedError, lab: Lab) -> list[OldWarning]:
    """Those of the last good release that speak of `name`, or else point at the failing line."""
    warnings = lab.old_warnings()
    named = [one for one in warnings if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", one.message)]
    return named or [
        one for one in warnings if (one.path, one.line) == (error.file.path, error.line)
    ]
