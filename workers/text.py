"""Turns the files that people hand in (tickets, reports, settings, waivers) into text."""

from typing import NamedTuple

from charset_normalizer import from_bytes

from fixers.errors import BadInput

# Latin-1 takes any byte, so one stray byte does not cost a whole log.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, name: str) -> Decoded:
    """The text of `data`, without a BOM. `name` stands for the file in an error."""
    # Logs are full of control codes, so "messiness" must not rule an encoding out.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
    # The library's own ranking would read some valid UTF-8 as Windows-1252.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise BadInput(f"{name} is not text: save it as UTF-8.")
    return Decoded(str(match), match.encoding)
