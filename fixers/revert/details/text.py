"""The details of text that has no syntax tree: a data file, a template or a string."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain, pairwise

from fixers.revert.details.detail import Detail, Piece, described
from fixers.revert.details.sequences import list_details

_LINE = re.compile(r"\S(?:.*\S)?")
_FIELD = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\$?\{[\w.]*(?:![rsa])?(?::[^\s{}]*)?\}")
_ENTRY = re.compile(r"""[^\s,|()\[\]{}](?:[^,|()\[\]{}\n]*[^\s,|()\[\]{}])?""")
_COMMA = r" *[,|] *"
_TOKEN = re.compile(r"\d+(?:\.\d+)*|[^\W\d]+|\s+|\\?.")


def line_details(old: Piece, new: Piece) -> Iterator[Detail]:
    return list_details(old.split(_LINE), new.split(_LINE), "\n", _has_another_key, text_details)


def text_details(old: Piece, new: Piece) -> Iterator[Detail]:
    """Compare a template's fields, or else the entries of a list, and then the tokens."""
    ours, theirs = old.split(_FIELD), new.split(_FIELD)
    if not (ours and theirs):
        return _entry_details(old, new)
    separator = _separator(theirs, r"\W+") or _separator(ours, r"\W+") or " "
    fields = list_details(ours, theirs, separator, _has_another_key, _entry_details)
    return chain(fields, _token_details(old, new))


def _entry_details(old: Piece, new: Piece) -> Iterator[Detail]:
    ours, theirs = old.split(_ENTRY), new.split(_ENTRY)
    if separator := _separator(theirs, _COMMA) or _separator(ours, _COMMA):
        yield from list_details(ours, theirs, separator, _has_another_key, _token_details)
    yield from _token_details(old, new)


def _separator(items: list[Piece], pattern: str) -> str | None:
    gaps = (one.file.text[one.end : other.start] for one, other in pairwise(items))
    return next((gap for gap in gaps if re.fullmatch(pattern, gap)), None)


def _has_another_key(old: Piece, new: Piece) -> bool:
    """A second entry for one key would only hide the first."""
    ours, theirs = (re.findall(r"[\w.]+", side.text)[:1] for side in (old, new))
    return ours != theirs


def _token_details(old: Piece, new: Piece) -> Iterator[Detail]:
    ours, theirs = (_TOKEN.findall(side.text) for side in (old, new))
    runs: list[list[int]] = []
    for tag, *run in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if tag == "equal":
            continue
        # Changed words with only a space between them are one phrase.
        if runs and "".join(theirs[runs[-1][3] : run[2]]).isspace():
            runs[-1][1::2] = run[1::2]
        else:
            runs.append(run)
    for i, i_end, j, j_end in runs:
        was, now = "".join(ours[i:i_end]), "".join(theirs[j:j_end])
        start = new.start + len("".join(theirs[:j]))
        end = start + len(now)
        yield Detail(start, end, was, described(was, now))
        # Two words joined are neither word, but a sign goes with anything.
        if was and now and not all(re.search(r"\w", text) for text in (was, now)):
            yield from (Detail(at, at, was, described(was, "")) for at in (start, end))
