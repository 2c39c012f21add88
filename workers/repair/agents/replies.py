"""Reads tool calls from a reply's text, for a server or a model that has no other way."""

import json
import re
from typing import Any, NamedTuple

TEXT_FORM = """\
If you cannot call functions, write a call in your reply as
<tool_call>{"name": "read", "arguments": {"path": "a.py"}}</tool_call>
and hand in a finished patch as

CAUSE: one sentence
FIX: one sentence
path/to/file.py
<<<<<<< SEARCH
whole lines, copied exactly, that occur once in the file
=======
the lines to put in their place
>>>>>>> REPLACE"""

_BLOCK = re.compile(
    r"^(?P<path>[^\n]*)\n(?:```\w*\n)?<{5,9} SEARCH *\n(?P<old>.*?)^={5,9} *\n"
    r"(?P<new>.*?)^>{5,9} REPLACE",
    re.MULTILINE | re.DOTALL,
)
_CALL = re.compile(r'\{\s*"name"\s*:')
_LONGEST_REPLY = 50_000


class TextCall(NamedTuple):
    name: str
    arguments: Any


def calls_in(text: str) -> list[TextCall]:
    """None, if a block is unfinished: half of a patch is not handed in."""
    text = text.replace("\r\n", "\n").rpartition("</think>")[2][:_LONGEST_REPLY]
    if opened := len(re.findall(r"^<{5,9} SEARCH", text, re.MULTILINE)):
        edits = [
            TextCall("edit", block.groupdict() | {"path": block["path"].strip(" `*#:")})
            for block in _BLOCK.finditer(text)
        ]
        said = {label: _sentence(label, text) for label in ("cause", "fix")}
        return [*edits, TextCall("submit", said)] if len(edits) == opened else []
    calls, end = [], 0
    while found := _CALL.search(text, end):
        try:
            call, end = json.JSONDecoder(strict=False).raw_decode(text, found.start())
        except (ValueError, RecursionError):
            return []
        calls.append(TextCall(str(call["name"]), call.get("arguments", {})))
    return calls


def _sentence(label: str, text: str) -> str:
    found = re.search(rf"^\W{{0,3}}{label}:\W{{0,3}} (.+)", text, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""
