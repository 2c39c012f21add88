"""Finds the `Type: message` line of an error in a log or a ticket.

A wrong error would make one failure look like another. So in doubt, the answer is the type alone,
or nothing.
"""

import re
from collections.abc import Iterator

_MODULE = r"(?:[\w<>]{1,80}\.){0,12}"
_EVIDENT_TYPE = r"(?:[A-Z]\w{0,80})?(?:Error|Exception)|[A-Z]\w{0,80}(?:Exit|Interrupt|Expired)"
_ANY = re.compile(rf"{_MODULE}(?P<type>_?[A-Z]\w{{0,80}}[a-z]\w{{0,80}})(?::\s*(?P<message>.*))?")
_PYTEST_LINE = re.compile(r"\n[ >]{0,12}E {3,}(\S[^\n]{0,2000})")
_TRACEBACK_END = re.compile(
    r'\n( {0,12})  File "[^\n]{1,500}(?:\n\1 {4}[^\n]{0,500}){0,8}+\n\1(\w[^\n]{0,2000})'
)
_OWN_LINE = re.compile(
    rf"^[ >\t]{{0,12}}(?:E +)?({_MODULE}(?:{_EVIDENT_TYPE})(?:: [^\n]{{0,2000}})?)$", re.MULTILINE
)
_QUOTED = re.compile(rf"""([`"'])({_MODULE}(?:{_EVIDENT_TYPE}): (?:(?!\1)[^\n]){{1,2000}}+)""")
_IN_A_SENTENCE = re.compile(rf"\b({_EVIDENT_TYPE}): ")
_EXPECTED_ERROR = re.compile(
    r"\b(?:expected(?: \w+)?\W{1,8}|(?:should|must|used to) (?:raise|throw) [^\n,;]{0,8}?)"
    rf"{_MODULE}(?-i:{_EVIDENT_TYPE}):",
    re.IGNORECASE,
)
_TOO_GENERAL = frozenset({"Error", "Exception"})


def pytest_errors(text: str, start: int) -> Iterator[str]:
    """The errors on pytest's `E` lines, from offset `start` on."""
    return filter(None, (error_line(match[1]) for match in _PYTEST_LINE.finditer(text, start)))


def quoted_error(text: str) -> str | None:
    """The error that a person quotes. pytest output wins over a traceback, and that over prose."""
    text = _EXPECTED_ERROR.sub("", f"\n{text}")
    kinds = ((_PYTEST_LINE, 1), (_TRACEBACK_END, 2), (_OWN_LINE, 1), (_QUOTED, 2))
    for pattern, group in (*kinds, (_IN_A_SENTENCE, 1)):
        for match in pattern.finditer(text):
            if error := error_line(match[group]):
                return error
    return None


def error_line(line: str) -> str | None:
    """`line` as `Type: message`, if it is an error. A message that was cut keeps its start."""
    line = line.strip().partition("\n")[0].strip()
    match = _ANY.fullmatch(f"AssertionError: {line}" if line.startswith("assert ") else line)
    if not match or match["type"] in _TOO_GENERAL:
        return None
    message = (match["message"] or "").partition("...")[0].strip()
    if match["type"] == "Failed" and message.startswith("Timeout"):
        return None
    if not message:
        return match["type"] if re.fullmatch(_EVIDENT_TYPE, match["type"]) else None
    return f"{match['type']}: {message}"
