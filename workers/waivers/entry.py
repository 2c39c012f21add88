"""The grammar of one line of a test list: `[full:PLATFORM/]ID [MARKER [(reason)]]… [# comment]`."""

import re
from typing import NamedTuple

MAX_LENGTH = 10_000
IGNORE = "--ignore="
_MARKERS = r"(?i:SKIP|XFAIL|UNSTABLE|TIMEOUT|ISOLATION)"
_PLATFORM = re.compile(r"full:([^/\s]+)/\s*", re.IGNORECASE)
_BRACKETS = r"\[(?:[^\[\]]++|\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\])*+\]|\[\S*\]"
_QUOTED = r""""[^"]*"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019"""
_WORD = re.compile(rf"""((?:[^\s#\["'\u201c\u2018]++|{_BRACKETS}|{_QUOTED})++)\s*""")
_THEN = rf"\s*(?=$|#|{_MARKERS}\b)"
_BALANCED = r"(?:[^()]++|\([^()]*+\))*+"
_MARKER = re.compile(rf"({_MARKERS})(?:\s*\(({_BALANCED}|.*?)\))?{_THEN}")
_MARKER_WORD = re.compile(rf"{_MARKERS}(?=$|[\s(#:])")
_TARGET = re.compile(r"(?![-@/])(?:[\w.+=,@-]+/)*[\w.+=,@-]+/?(?:::\S.*)?")
_EXPRESSION = re.compile(r"[\w(][\w\s()\[\]:=+.,/\\'\"-]*")
_QUOTES = "\"'\u201c\u201d\u2018\u2019"


class Unreadable(ValueError):
    """Says what is wrong with a line."""


class ListEntry(NamedTuple):
    platform: str | None
    test: str
    """The id as written, with its options."""
    targets: tuple[str, ...]
    args: tuple[str, ...]
    markers: dict[str, str | None]
    """What each marker has in parentheses."""
    comment: str

    @property
    def minutes(self) -> float | None:
        limit = self.markers.get("TIMEOUT")
        return float(limit) if limit else None


def read_entry(line: str) -> ListEntry | None:
    """None for a blank line or a comment. Raises `Unreadable`."""
    text = line.strip()
    if not text or text[0] == "#":
        return None
    if len(text) > MAX_LENGTH:
        raise Unreadable(f"it is longer than {MAX_LENGTH:,} characters")
    if text[0] == "(" or _MARKER_WORD.match(text):
        raise Unreadable("it names no test; if it is the end of a wrapped line, join the two")
    platform = _PLATFORM.match(text)
    start = at = platform.end() if platform else 0
    words = []
    while at < len(text) and text[at] != "#" and not _MARKER_WORD.match(text, at):
        if not (word := _WORD.match(text, at)):
            raise Unreadable("a bracket or quote in the test id is not closed")
        words.append(word[1])
        at = word.end()
    markers, comment = _read_markers(text, at)
    targets, args = _split(words)
    return ListEntry(
        platform[1] if platform else None, text[start:at].rstrip(), targets, args, markers, comment
    )


def _read_markers(text: str, at: int) -> tuple[dict[str, str | None], str]:
    markers = {}
    while at < len(text) and text[at] != "#":
        if not (marker := _MARKER.match(text, at)):
            raise Unreadable(
                "only a reason in closed parentheses or a # comment may follow a marker"
            )
        markers[marker[1].upper()] = (marker[2] or "").strip() or None
        at = marker.end()
    if "TIMEOUT" in markers and not re.fullmatch(r"\d{1,6}(\.\d+)?", markers["TIMEOUT"] or ""):
        raise Unreadable("TIMEOUT needs its minutes, as in TIMEOUT (90)")
    return markers, text[at + 1 :].strip()


def _split(words: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The paths, and the `-k`, `-m` and `--ignore` arguments. No other word may reach pytest."""
    targets: list[str] = []
    args: list[str] = []
    rest = iter(words)
    for word in rest:
        if word[:2] in ("-k", "-m"):
            args += [word[:2], _expression(word[2:].removeprefix("=") or next(rest, ""))]
        elif (option := word.partition("="))[0] == "--ignore":
            args.append(IGNORE + _target((option[2] or next(rest, "")).strip(_QUOTES)))
        elif word[0] == "-":
            raise Unreadable(f"only -k and -m, or --ignore, may follow a test id, not {word}")
        elif (targets and "/" not in word and ".py" not in word) or word[0] == "(":
            raise Unreadable(
                f"{word!r} is no path and no marker: use SKIP, XFAIL, UNSTABLE or TIMEOUT"
            )
        else:
            targets.append(_target(word))
    if not targets:
        raise Unreadable("it names no test")
    return tuple(targets), tuple(args)


def _expression(word: str) -> str:
    expression = (word[1:-1] if word[:1] in _QUOTES else word).strip()
    if not _EXPRESSION.fullmatch(expression):
        raise Unreadable('-k and -m need an expression, as in -k "not slow"')
    return expression


def _target(word: str) -> str:
    path, separator, names = word.partition("::")
    path = path.replace("\\", "/").removeprefix("./").rstrip("/")
    if not _TARGET.fullmatch(path + separator + names) or ".." in path.split("/"):
        raise Unreadable(f"{word!r} is not a test id inside the repository")
    return path + separator + names
