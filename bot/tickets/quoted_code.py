"""Takes out of a text what pytest quotes from the repository, which says nothing of the ticket.

A comment there may cite an old bug, an argument may be called `branch`, and a condition may name
a GPU.
"""

import re
from collections.abc import Iterable, Iterator

from bot.tickets.sessions import PROGRESS, SUMMARY, Section, sessions_in

_TRACEBACK_LINE = re.compile(r"^(?: {4}|> {3}|E {3}|\w+ += ).*", re.MULTILINE)


def without_tracebacks(text: str) -> str:
    """The session's header and what tests printed stay: they may describe the machine."""
    sections = (s for s in _sections(text) if s.heading or s.part not in (PROGRESS, SUMMARY))
    return _without(text, ((s.start, s.output or s.end) for s in sections))


def without_sessions(text: str) -> str:
    return _without(text, ((s.start, s.end) for s in _sections(text)))


def _sections(text: str) -> Iterator[Section]:
    for session in sessions_in(text):
        yield from (s for s in session.sections if session.has_header or s.part or s.heading)


def _without(text: str, spans: Iterable[tuple[int, int | None]]) -> str:
    """A span has no end where a log is pasted in part, and a person's words may follow it."""
    kept, at = [], 0
    for start, end in sorted(spans, key=lambda span: span[0]):
        kept.append(text[at:start])
        if end is None:
            return "\n".join([*kept, _TRACEBACK_LINE.sub("", text[max(at, start) :])])
        at = max(at, end)
    return "\n".join([*kept, text[at:]])
