"""Reads a ticket of any form from bytes, a file or standard input."""

import json
import re
import sys
from pathlib import Path

from bot.files import read_file
from bot.tickets.fields import ticket_from_fields
from bot.tickets.junit import ticket_from_junit
from bot.tickets.limits import MAX_BYTES
from bot.tickets.prose import ticket_from_text
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.text import decode

_XML = re.compile(
    r"\s*(?:<!--.{0,2000}?-->\s*)?<(?:\?xml|!DOCTYPE testsuite|testsuite)", re.I | re.S
)
# What comes along when JSON or XML is copied out of a chat or an export.
_WRAPPING = re.compile(r"\A\s*(?:```(?:json|xml)?\s*|//.*\n\s*){1,20}(?=[{<\[])", re.IGNORECASE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*["\u201c}]')


def load_ticket(source: str) -> Ticket:
    """The ticket in a file, or with `-`, on standard input."""
    return read_ticket(*load(source))


def load(source: str) -> tuple[bytes, str]:
    """The bytes of a file or of standard input, to just past the limit, and a name for errors."""
    if source == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1), "standard input"
    return read_file(Path(source).expanduser(), source, MAX_BYTES + 1), source


def read_ticket(data: bytes, name: str = "the ticket") -> Ticket:
    text = text_of(data, name)
    if is_xml(text):
        return ticket_from_junit(text, name)
    ticket = _from_json(text, name) if _JSON.match(text) else ticket_from_text(text)
    if not (ticket.title or ticket.text.strip() or ticket.tests or ticket.id):
        raise BadInput(f"{name} has no title, description or tests: add at least one.")
    return ticket


def text_of(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name} is over {MAX_BYTES // 2**20} MB: keep the part with the failure.")
    text = decode(data, name).text
    if not text or text.isspace():
        raise BadInput(f"{name} is empty: it should name a failing test or a place in the code.")
    if _is_binary(text[:8000]):
        raise BadInput(f"{name} is not text: save it as UTF-8.")
    return _unwrapped(text)


def _is_binary(sample: str) -> bool:
    """Any text is a ticket, so no parser would refuse an image or a program."""
    return sum(character < "\a" for character in sample) > len(sample) / 100


def _unwrapped(text: str) -> str:
    wrapping = _WRAPPING.match(text)
    return text[wrapping.end() :].rstrip().removesuffix("```") if wrapping else text


def is_xml(text: str) -> bool:
    return bool(_XML.match(text))


def _from_json(text: str, name: str) -> Ticket:
    try:
        record = json.loads(text, strict=False)
    except RecursionError:
        raise BadInput(f"{name} nests too deeply to be a ticket.") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            # A log whose first line is a JSON record.
            return ticket_from_text(text)
        cause = "curly quotes" if text[error.pos : error.pos + 1] == "\u201c" else error.msg
        if text[: error.pos].rstrip().endswith(",") and text[error.pos : error.pos + 1] in "]}":
            cause = "nothing follows the last comma"
        raise BadInput(f"{name} is not valid JSON: line {error.lineno}: {cause}.") from None
    except ValueError:
        raise BadInput(f"{name} holds a number that is too long to read.") from None
    if isinstance(record, list) and len(record) > 1:
        raise BadInput(f"{name} holds {len(record)} tickets: give one at a time.")
    return ticket_from_fields(record[0] if isinstance(record, list) else record)
