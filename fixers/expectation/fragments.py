"""What a part of a text, or a pattern for it, has become in the new text."""

import re
from difflib import SequenceMatcher

from fixers.expectation.strings import words

_LITERAL = r"(?:\\[^\w]|[^\\^$*+?{}\[\]|()])(?![*+?{])"
_TOKEN = re.compile(rf"((?:{_LITERAL})+)|\\.|\[(?:\\.|[^\]])*\]|\{{[\d,]*\}}|\(\?\w*[:)]|.", re.S)
_MOST_PAIRS = 200_000


def counterpart(
    part: str, text: str, *, at_start: bool = False, at_end: bool = False
) -> str | None:
    """The stretch of `text` that stands where `part` stood, with no fewer words at its edges."""
    old, new = words(part), words(text)
    if len(old) * len(new) > _MOST_PAIRS:
        return None
    size = 2 * len(old) + 4
    starts = [at for at, word in enumerate(new) if not word.isspace()]
    if at_start or at_end:
        starts = [0 if at_start else max(0, len(new) - size)]
    found = [_aligned(old, new, start, size) for start in starts]
    best = max(score for score, _, _ in found) if found else (0, 0)
    spans = {(first, last) for score, first, last in found if score == best}
    stretches = {"".join(new[0 if at_start else a : None if at_end else b]) for a, b in spans}
    is_alike = 3 * best[0] >= sum(len(word) for word in old if word.strip()) > 0
    return stretches.pop() if is_alike and len(stretches) == 1 else None


def _aligned(
    old: list[str], new: list[str], start: int, size: int
) -> tuple[tuple[int, int], int, int]:
    """How many characters of `old` a window of `new` holds and how closely, and their span."""
    window = new[start : start + size]
    matcher = SequenceMatcher(str.isspace, old, window, autojunk=False)
    blocks = [b for b in matcher.get_matching_blocks() if "".join(old[b.a : b.a + b.size]).strip()]
    if not blocks:
        return (0, 0), 0, 0
    shared = sum(len(word.strip()) for b in blocks for word in old[b.a : b.a + b.size])
    first = max(0, start + blocks[0].b - blocks[0].a)
    last = start + blocks[-1].b + len(old) - blocks[-1].a
    # An edge that changed must take in a word, and not stop at the space before it.
    while 0 < first < len(new) and new[first].isspace() and not old[0].isspace():
        first -= 1
    while last < len(new) and new[last - 1].isspace() and not old[-1].isspace():
        last += 1
    return (shared, first - last), first, last


def new_pattern(pattern: str, text: str, *, may_be_whole: bool) -> str | None:
    """A pattern for `text` that keeps the anchors and wildcards of the old one."""
    tokens = list(_TOKEN.finditer(pattern))
    runs = [token for token in tokens if token[1]]
    head, tail = "^" * pattern.startswith("^"), "$" * (bool(tokens) and tokens[-1][0] == "$")
    is_loose = bool(re.search(r"(?<!\\)\.", pattern))
    if len(runs) == 1 and pattern == head + runs[0][0] + tail:
        part = counterpart(unescaped(runs[0][0]), text, at_start=bool(head), at_end=bool(tail))
        if part:
            return head + escaped(part, keeps_dots=is_loose) + tail
    elif "|" not in pattern:
        for run in sorted(runs, key=lambda run: len(run[0])):
            before, after = pattern[: run.start()], pattern[run.end() :]
            lazy = "?" if after else ""
            if found := re.search(f"{before}(?P<changed>.+{lazy}){after}", text):
                changed, old = found["changed"], unescaped(run[0])
                part = counterpart(old, changed, at_start=bool(before), at_end=bool(after))
                return before + escaped(part or changed, keeps_dots=False) + after
    if may_be_whole and text.strip():
        return head + escaped(text if tail else text.splitlines()[0], keeps_dots=is_loose) + tail
    return None


def unescaped(pattern: str) -> str:
    return re.sub(r"\\(\W)", r"\1", pattern)


def escaped(text: str, *, keeps_dots: bool) -> str:
    """Less noisy than `re.escape`, which also escapes spaces and hyphens."""
    return re.sub(rf"[\\^$*+?{{}}\[\]|(){'' if keeps_dots else '.'}]", r"\\\g<0>", text)
