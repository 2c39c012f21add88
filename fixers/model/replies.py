"""Reads a model's search-and-replace blocks. Whatever else a reply holds has no effect."""

import re
from typing import NamedTuple

from fixers.proposal import Edit
from fixers.source import Source, SourceFile

_BLOCK = re.compile(
    r"^(?P<path>[^\n]*)\n(?:```\w*\n)?<{5,9} SEARCH *\n(?P<old>.*?)^={5,9} *\n"
    r"(?P<new>.*?)^>{5,9} REPLACE",
    re.MULTILINE | re.DOTALL,
)
_MOST_BLOCKS = 8
_LONGEST_REPLY = 50_000
_LONGEST_SENTENCE = 400


class Malformed(Exception):
    """A reply that gives no usable edits. The message is written for the model."""


class Reply(NamedTuple):
    edits: tuple[Edit, ...]
    cause: str | None
    fix: str | None


def read_reply(text: str, source: Source, shown: set[str]) -> Reply:
    """`shown` holds the paths that the model was shown, which are the only ones it may change."""
    text = text.replace("\r\n", "\n").rpartition("</think>")[2]
    opened = len(re.findall(r"^<{5,9} SEARCH", text, re.MULTILINE))
    if opened > _MOST_BLOCKS or len(text) > _LONGEST_REPLY:
        raise Malformed(f"The reply is too long: give at most {_MOST_BLOCKS} small blocks.")
    blocks = list(_BLOCK.finditer(text))
    if not blocks or len(blocks) < opened:
        raise Malformed("The reply has no whole SEARCH/REPLACE block, or one is unfinished.")
    edits: list[Edit] = []
    for block in blocks:
        path = block["path"].strip(" `*#:").removeprefix("./")
        if path not in shown:
            raise Malformed(f"The line above a block must be one of: {', '.join(sorted(shown))}.")
        edits.append(_edit(source[path], block["old"], block["new"]))
    try:
        source.patched(edits)
    except ValueError:
        raise Malformed("The blocks overlap, or hold text that the file cannot.") from None
    return Reply(tuple(edits), _sentence("CAUSE", text), _sentence("FIX", text))


def _edit(file: SourceFile, old: str, new: str) -> Edit:
    if "[redacted]" in new:
        raise Malformed("Leave the lines that hold `[redacted]` out of the blocks.")
    # From the start of a line, so that `x = 1` is not found inside `max = 1`.
    text = f"\n{file.text.removesuffix(chr(10))}\n"
    found = len(re.findall(f"\n(?={re.escape(old)})", text)) if old.strip() else 0
    if found != 1:
        raise Malformed(
            f"The SEARCH text occurs {found} times in {file.path}. Copy whole lines exactly, "
            "with their indentation, and enough of them to be unique."
        )
    start = text.index(f"\n{old}")
    olds, news = old.splitlines(keepends=True), new.splitlines(keepends=True)
    # Lines that are there only for context are left out of the edit.
    while olds and news and olds[-1] == news[-1]:
        del olds[-1], news[-1]
    while olds and news and olds[0] == news[0]:
        start += len(olds.pop(0))
        del news[0]
    start = min(start, len(file.text))
    return file.edit(start, min(start + len("".join(olds)), len(file.text)), "".join(news))


def _sentence(label: str, text: str) -> str | None:
    found = re.search(rf"^\W{{0,3}}{label}:\W{{0,3}} (.+)", text, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found and len(found[1]) <= _LONGEST_SENTENCE else None
