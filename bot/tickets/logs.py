"""Takes off what terminals, CI systems and word processors add to a text."""

import re

from bot.tickets.limits import KEPT_CHARACTERS

# Pasting often turns the escape character into a picture of itself, or drops it.
_COLOUR = re.compile(
    r"\x1b\[8mha:[^\x1b\n]{0,4000}"  # What Jenkins hides in its raw logs.
    r"|(?:\x1b|␛|\^\[|#x1B|\\x1b|\\033|\\u001b)\[[0-9;?]{0,40}[A-Za-z]"
    r"|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
)
_COLOUR_REMAINS = re.compile(r"\[\d{1,2}(?:;\d{1,3}){0,4}m(?![\]-])")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_STAMP = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}"
_LINE_PREFIX = re.compile(
    # `gh run view --log` puts the job and the step first; GitLab adds a stream number.
    rf"\n(?:[^\t\n]{{1,100}}\t[^\t\n]{{1,100}}\t(?=\d))?"
    rf"(?:\[{_STAMP}\] ?|{_STAMP}(?: \d\d[OE](?: |$)| |$))(?:##\[\w{{1,12}}\])?",
    re.MULTILINE,
)
_CONTINUED = re.compile(rf"\n{_STAMP} \d\d[OE]\+")
# BuildKit numbers each line by its step, and puts four digits of seconds before a step's output.
_DOCKER_PREFIX = re.compile(
    r"\n#\d{1,4} (?:(?=[\d.]{5})\d{1,6}\.\d{1,3}(?: |$)"
    r"|(?=\[(?:internal|auth|[\w /.-]{0,80}\d/\d{1,3})\]|DONE|CACHED|ERROR)"
    r"|building with .*\n?)",
    re.MULTILINE,
)
_FIRST_BANNER = re.compile(r"= (?:test session starts|ERRORS|FAILURES|short test summary info) =")
# Rich-text editors write `test\_a` when they export Markdown.
_ESCAPED_NAME = re.compile(r"test\\_\S{1,1000}")
_BLOCK = re.compile(r"(?s).{1,1000000}+[^\n]*+\n?")
_TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u00a0\u202f", " "),
    **dict.fromkeys("\0\u200b\ufeff", ""),
    "\u2026": "...",
}


def clean(text: str) -> str:
    """`text` with LF line ends and plain quotes, and without colour codes or timestamps."""
    # All at once, the scraps of a large log would take many times its size.
    return "".join(_clean_lines(block[0]) for block in _BLOCK.finditer(text)).strip("\n")


def _clean_lines(text: str) -> str:
    text = _COLOUR.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if "[0m" in text:
        text = _COLOUR_REMAINS.sub("", text)
    for typeset, typed in _TYPOGRAPHY.items():
        text = text.replace(typeset, typed)
    text = _ESCAPED_NAME.sub(lambda match: re.sub(r"\\(?=[_\[\]])", "", match[0]), text)
    text = _LINE_PREFIX.sub("\n", _CONTINUED.sub("", f"\n{text}"))
    return _DOCKER_PREFIX.sub("\n", text).removeprefix("\n")


def without_margin(log: str) -> str:
    """Takes off each line what stands before pytest's first banner, such as `web-1 | ` or `> `."""
    banner = _FIRST_BANNER.search(log)
    margin = log[log.rfind("\n", 0, banner.start()) + 1 : banner.start()] if banner else ""
    margin = margin.rstrip("=")
    if not margin[-1:].isspace() or margin.startswith("E ") or len(margin) > 200:
        return log
    pattern = re.compile("(?m)^" + re.sub(r"\d+", r"\\d+", re.escape(margin)))
    return "".join(pattern.sub("", block[0]) for block in _BLOCK.finditer(log))


def excerpt(text: str) -> str:
    """All of a short text; the first and last lines of a long one."""
    if len(text) <= KEPT_CHARACTERS:
        return text
    head, tail = text[: KEPT_CHARACTERS // 2], text[-KEPT_CHARACTERS // 2 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[...]\n{tail}"
