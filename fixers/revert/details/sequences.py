"""Compares two lists of anything: statements, arguments, conditions, entries or lines."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from fixers.revert.details.detail import Detail, Piece, described
from fixers.revert.hunks import likeliest_pair
from fixers.syntax.names import Function

Match = tuple[int | None, int | None]
"""The positions of an item in the old list and in the new one."""


def matches(old: list[Piece], new: list[Piece]) -> Iterator[Match]:
    """Every item of both lists in order, each with the one that took its place, if any."""
    ours, theirs = ([piece.text for piece in pieces] for pieces in (old, new))

    def paired(left: range, right: range) -> Iterator[Match]:
        if pair := likeliest_pair(ours, left, theirs, right):
            yield from paired(range(left.start, pair[0]), range(right.start, pair[1]))
            yield pair
            yield from paired(range(pair[0] + 1, left.stop), range(pair[1] + 1, right.stop))
        else:
            yield from zip_longest(left, right)

    for tag, i, i_end, j, j_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        left, right = range(i, i_end), range(j, j_end)
        yield from zip(left, right, strict=True) if tag == "equal" else paired(left, right)


def list_details(
    old: list[Piece],
    new: list[Piece],
    separator: str,
    may_keep_both: Callable[[Piece, Piece], bool],
    within: Callable[[Piece, Piece], Iterator[Detail]],
) -> Iterator[Detail]:
    """Put back a dropped or replaced item, take out an added one, or look `within` a pair."""
    ours, theirs = (Counter(item.text for item in items) for items in (old, new))
    dropped, added, at = ours - theirs, theirs - ours, 0
    yield from _reordered(old, new, {text for text in ours if ours[text] == theirs[text] == 1})
    for i, j in matches(old, new):
        if i is not None and j is not None and old[i].text != new[j].text:
            yield from within(old[i], new[j])
            if old[i].text in dropped and may_keep_both(old[i], new[j]):
                yield _restored(old, i, new, j, separator)
        elif j is None and i is not None and new and old[i].text in dropped:
            yield _restored(old, i, new, at, separator)
        elif i is None and j is not None and len(new) > 1 and new[j].text in added:
            yield _removed(new, j)
        at = at if j is None else j + 1


def _reordered(old: list[Piece], new: list[Piece], kept: set[str]) -> Iterator[Detail]:
    """Give the items that both lists have their old order."""
    slots = zip(*([item for item in side if item.text in kept] for side in (old, new)), strict=True)
    if moved := [(was, now) for was, now in slots if was.text != now.text]:
        whole = moved[0][1]._replace(end=moved[-1][1].end)
        text = whole.filled([(now, was.text) for was, now in moved])
        yield Detail(whole.start, whole.end, text, described(text, whole.text))


def _restored(old: list[Piece], was_at: int, new: list[Piece], at: int, separator: str) -> Detail:
    item, neighbour = old[was_at], new[min(at, len(new) - 1)]
    file, says = neighbour.file, described(item.text, "")
    gap = file.text[new[0].end : new[1].start] if len(new) > 1 else separator
    if separator.startswith("\n"):
        separator = f"\n{file.indent(file.line_of(neighbour.start))}{separator[1:]}"
        if any(isinstance(n, Function | ast.ClassDef) for n in (*item.nodes, *neighbour.nodes)):
            separator = "\n" * _blank_lines_beside(old, was_at) + separator
    elif gap.split() == separator.split():
        separator = gap
    if at < len(new):
        return Detail(neighbour.start, neighbour.start, item.text + separator, says)
    return Detail(neighbour.end, neighbour.end, separator + item.text, says)


def _blank_lines_beside(pieces: list[Piece], at: int) -> int:
    """After the piece, or before it if it is the last."""
    pair = pieces[at : at + 2] if at + 1 < len(pieces) else pieces[-2:]
    gap = pair[0].file.text[pair[0].end : pair[-1].start]
    return sum(not line.strip() for line in gap.split("\n")[1:-1])


def _removed(new: list[Piece], at: int) -> Detail:
    start, end = (new[at - 1].end, new[at].end) if at else (new[0].start, new[1].start)
    return Detail(start, end, "", described("", new[at].text))
