"""Compares names and prose by their words."""

import re
from difflib import SequenceMatcher

_FILLER = frozenset({"as", "do", "get", "has", "impl", "is", "num", "of", "on", "set", "to"})
_REFUSING = re.compile(
    r"\b(?:not|no|never|cannot|unsupported|would|unsafe|invalid|illegal|except|lose[sn]?"
    r"|(?:reject|refus|forbid|disallow|exclud|break|corrupt|deprecat|remov|drop support)\w*)\b|n't",
    re.IGNORECASE,
)


def words(text: str) -> list[str]:
    """The lower-case words of a name in any style, or of a sentence."""
    return [word.lower() for word in re.findall(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z\d]+", text)]


def refuses(sentence: str) -> bool:
    """Whether a sentence speaks against what it names."""
    return bool(_REFUSING.search(sentence))


def names_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def likeness(one: str, other: str) -> float:
    """How alike two names are, from 0 to 1; at least 0.6 if they share an uncommon word."""
    ours, theirs = set(words(one)) - _FILLER, set(words(other)) - _FILLER
    shared = 0.6 + 0.4 * len(ours & theirs) / len(ours | theirs) if ours & theirs else 0
    return max(shared, SequenceMatcher(None, one.strip("_"), other.strip("_")).ratio())


def title(wanted: str, plain: str) -> str:
    """`wanted`, or where long names make that too long for a title, `plain`."""
    return wanted if len(wanted) <= 70 else plain
