"""Keeps other people's text as text.

Nothing that passes through here can add HTML or Markdown, leave its fence, mention a person,
close an issue or give a bot a command.
"""

import re
from urllib.parse import quote

from fixers.wording import count, shorten
from workers.redaction import redact

# An invisible break: a reader sees the same text, and the forge sees no mention or reference.
_BREAK = "\u200b"
_CONTROL = re.compile(
    r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_REFERENCE = re.compile(r"(#|\bGH-|/(?:issues|pulls?)/|(?<!\w)!)(?=\d)", re.IGNORECASE)
# Inert in code, but a squash merge copies the body into a commit message, where nothing is code.
_CLOSING = re.compile(
    r"\b(?=(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?)[\s:]{1,20}"
    r"(?:[\w./-]{0,200}[#!]\d|GH-\d|https?://))(\w)",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"^([ \t]*/)(?=[a-z-]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_WEB = re.compile(r"https?://")
_LIST_NUMBER = re.compile(r"^(\d{1,9})(?=[.)](?: |$))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Spans that touched would read as one longer run of backticks, and end as text.
_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def printable(value: object) -> str:
    """Without secrets, or control codes that would drive a terminal or reverse the text."""
    return redact(_CONTROL.sub("", str(value).replace("\r\n", "\n").replace("\r", "\n")))


def plain(value: object) -> str:
    """One line for a place that shows no Markdown: a title or a commit message."""
    line = _MENTION.sub(f"@{_BREAK}", _inert(_one_line(value)))
    return _REFERENCE.sub(rf"\1{_BREAK}", line)


def text(value: object) -> str:
    """One line that shows as it is written."""
    line = _MARKUP.sub(r"\\\g<0>", plain(value)).translate(_ENTITIES)
    return _LIST_NUMBER.sub(r"\1\\", line)


def prose(value: object) -> str:
    """One line of text, in which `backticks` mark code."""
    parts = _CODE_SPAN.split(_one_line(value))
    return "".join(_piece(part, is_code=bool(n % 2)) for n, part in enumerate(parts))


def code(value: object) -> str:
    content = _CLOSING.sub(rf"\1{_BREAK}", printable(value).replace("\n", " ").strip())
    ticks = "`" * (_longest_run_of_ticks(content) + 1)
    gap = " " if "`" in content or not content else ""
    return f"{ticks}{gap}{content}{gap}{ticks}"


def fence(value: object, language: str = "", max_lines: int = 120) -> str:
    """A code block. It must start its line, outside any list."""
    lines = _inert(printable(value)).strip("\n").split("\n")
    shown = [shorten(line, 2000) for line in lines[:max_lines]]
    if len(lines) > max_lines:
        shown.append(f"... and {count(len(lines) - max_lines, 'more line')}")
    content = "\n".join(shown)
    ticks = "`" * max(3, _longest_run_of_ticks(content) + 1)
    return f"{ticks}{language}\n{content}\n{ticks}"


def cell(value: object) -> str:
    """`prose` for a table, where a bar ends the cell even inside code."""
    return _without_bars(prose(value))


def code_cell(value: object) -> str:
    return _without_bars(code(value))


def link(label: object, url: str | None) -> str:
    """The label alone, unless `url` is a web address."""
    return f"[{text(label)}]({address(url)})" if url and _WEB.match(url) else text(label)


def address(value: str) -> str:
    """As `plain`, but a web address gets no invisible break that would stop it from opening."""
    if not _WEB.match(value):
        return plain(value)
    return _CLOSING.sub(lambda m: f"%{ord(m[1]):X}", quote(printable(value), safe="/:?=&#%+,;~"))


def fit(document: str, limit: int) -> str:
    """`document` within `limit` UTF-8 bytes, cut between lines and with no fence left open."""
    if len(document.encode()) <= limit:
        return document
    notice, kept, room, open_fence = "\n_The rest is too long to show._\n", [], limit, ""
    for line in document.split("\n"):
        ticks = line[: len(line) - len(line.lstrip("`"))]
        after = open_fence
        if open_fence and line == open_fence:
            after = ""
        elif not open_fence and len(ticks) >= 3 and "`" not in line[len(ticks) :]:
            after = ticks
        room -= len(line.encode()) + 1
        if room < len(notice) + len(after) + 2:
            break
        kept.append(line)
        open_fence = after
    return "\n".join([*kept, open_fence, notice])


def _one_line(value: object) -> str:
    return " ".join(printable(value).split())


def _inert(content: str) -> str:
    return _COMMAND.sub(rf"\1{_BREAK}", _CLOSING.sub(rf"\1{_BREAK}", content))


def _piece(part: str, is_code: bool) -> str:
    if is_code:
        return code(part)
    words = text(part)
    before, after = " " * part.startswith(" "), " " * part.endswith(" ")
    return f"{before}{words}{after}" if words else before


def _longest_run_of_ticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def _without_bars(line: str) -> str:
    return re.sub(r"\\*\|", r"\\|", line)
