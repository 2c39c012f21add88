"""Reads a command from a comment, as people type and paste it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.commands.grammar import FREE_TEXT, ONE_WORD, QA_VERIFY, UNSUPPORTED, Flag, Verb
from bot.markdown import code
from bot.settings.commands import PREFIX
from bot.settings.validation import suggestion
from bot.tickets.names import checked_test
from fixers.errors import BadInput
from fixers.wording import shorten

MAX_CHARACTERS = 10_000
MAX_TESTS = 50

# Four spaces or a tab would make the line a code block, which is a way to quote it.
_START = re.compile(rf"\ufeff?(?:[^\S\n]*+\n)*+ {{0,3}}({PREFIX})(?!\S)", re.IGNORECASE)
_VERB = re.compile(r"[^\S\n]*(\S*)")
# A command is one line, but a flag on the next one belongs to it.
_GAP = re.compile(r"[^\S\n]*+(?:\\?\n[^\S\n]*+(?=--[A-Za-z]))?")
# Keyboards turn `--` into a long dash.
_FLAG = re.compile(r"(?:--|[-\u2013\u2014]-?(?=[A-Za-z]))([^\s=]*)=?")
_SWITCH = re.compile(r"(?<!\S)[-\u2013\u2014]-?([A-Za-z]++)[.,:!]?(?!\S)")
_END = re.compile(r"\n(?![^\S\n]*+--[A-Za-z])")
_QUOTES = ('"\u201c\u201d\u201e', "'\u2018\u2019", "`")
_QUOTED = re.compile("|".join(rf"[{q}](.*?)[{q}](?=,?(?!\S))" for q in _QUOTES), re.DOTALL)
# A test's parameters may hold spaces.
_BARE = re.compile(r"(?:\[(?:[^\[\]\n]|\[[^\[\]\n]*+\])*+\]|\S)++")


class UnknownVerb(BadInput):
    """It is answered with the help."""


@dataclass(frozen=True)
class Command:
    verb: Verb
    flags: dict[Flag, list[str]] = field(default_factory=dict)
    tests: tuple[str, ...] = ()
    text: str = ""
    """All of the comment after the verb."""

    def __contains__(self, flag: Flag) -> bool:
        return flag in self.flags

    def value(self, flag: Flag) -> str | None:
        return " ".join(self.flags[flag]) if flag in self else None

    def names(self, flag: Flag) -> list[str]:
        """The items of a list with commas."""
        items = (item.strip() for word in self.flags.get(flag, ()) for item in word.split(","))
        return list(filter(None, items))

    @property
    def is_partial(self) -> bool:
        return any(flag.is_partial for flag in self.flags)


class _Word(NamedTuple):
    text: str
    is_flag: bool = False


def prefix_of(body: str) -> str | None:
    """The `/word` that a comment starts with. One that is quoted, or further on, is not it."""
    start = _START.match(body)
    return start[1].lower() if start else None


def parse(body: str, verbs: Iterable[Verb]) -> Command:
    """The command in a comment that starts with the prefix."""
    start = _START.match(body)
    found = _VERB.match(body, start.end() if start else 0)
    assert found
    known = {verb.name: verb for verb in verbs}
    name = found[1].lower().replace("_", "-").rstrip(".,:!").lstrip("-") or "help"
    if name not in known:
        raise UnknownVerb(f"There is no command {_shown(found[1])}. {suggestion(name, known)}")
    verb, text = known[name], re.sub(r"\r\n?", "\n", body[found.end() :])
    switches, text = _without_switches(verb, text) if verb.words == FREE_TEXT else ({}, text)
    is_prose = verb.words == FREE_TEXT and not text.lstrip(" ").startswith("--")
    words = [] if is_prose or name == "help" else list(_words(text))
    if name == "help" or _Word("--help", True) in words:
        return Command(known["help"])
    flags, others = _sorted(verb, words)
    return Command(verb, switches | flags, _tests(verb, flags, others), text.strip())


def _without_switches(verb: Verb, text: str) -> tuple[dict[Flag, list[str]], str]:
    """The verb's flags, wherever they stand among the command's prose, and the rest."""
    known = {flag.name: flag for flag in verb.flags}
    flags: dict[Flag, list[str]] = {}

    def take(found: re.Match[str]) -> str:
        if flag := known.get(f"--{found[1].lower()}"):
            flags[flag] = []
        return "" if flag else found[0]

    line, *rest = _END.split(text, maxsplit=1)
    return flags, "\n".join([_SWITCH.sub(take, line), *rest])


def _words(text: str) -> Iterator[_Word]:
    at = 0
    while (gap := _GAP.match(text, at)) and text[(at := gap.end()) : at + 1].strip():
        if found := _FLAG.match(text, at):
            yield _Word(f"--{found[1].lower().replace('_', '-')}", is_flag=True)
        elif found := _QUOTED.match(text, at):
            yield _Word(found[found.lastindex or 0].strip())
        elif text[at] not in "".join(_QUOTES) and (found := _BARE.match(text, at)):
            yield _Word(found[0])
        else:
            raise BadInput(f"The quotation at {_shown(text[at:])} is not closed.")
        if (at := found.end()) > MAX_CHARACTERS:
            raise BadInput(f"A command may have {MAX_CHARACTERS:,} characters: shorten it.")


def _sorted(verb: Verb, words: list[_Word]) -> tuple[dict[Flag, list[str]], list[str]]:
    """Each flag with its words, and the words that belong to none."""
    flags: dict[Flag, list[str]] = {}
    others: list[str] = []
    taker: Flag | None = None
    for word in words:
        if word.is_flag:
            flag = _flag(verb, word.text)
            flags.setdefault(flag, [])
            taker = flag if flag.value else None
        elif word.text.strip(", "):
            (flags[taker] if taker else others).append(word.text)
            taker = None if taker in ONE_WORD else taker
    for flag, values in flags.items():
        if flag.value and not values:
            raise BadInput(f"`{flag.name}` needs a value, as in `{flag.name} {flag.value}`.")
        if flag in ONE_WORD and len(values) > 1:
            raise BadInput(f"Give `{flag.name}` once.")
    return flags, others


def _flag(verb: Verb, name: str) -> Flag:
    known = {flag.name: flag for flag in verb.flags}
    if name in known:
        return known[name]
    hint = suggestion(name, known) if known and name not in UNSUPPORTED else ""
    raise BadInput(f"{_shown(name)} is not supported by `{verb.name}`. {hint}".strip())


def _tests(verb: Verb, flags: dict[Flag, list[str]], others: list[str]) -> tuple[str, ...]:
    if others and not verb.words:
        raise BadInput(
            f"`{verb.name}` does not take {_shown(others[0])}: put remarks on a new line."
        )
    if QA_VERIFY in flags:
        others = [word for word in flags[QA_VERIFY] if word.lower() != "test"]
        if not others:
            raise BadInput(f"Name a test, as in `{QA_VERIFY.name} test tests/test_a.py::test_b`.")
    if len(others) > MAX_TESTS:
        raise BadInput(f"A command may name {MAX_TESTS} tests: name their file, or a stage.")
    return tuple(dict.fromkeys(checked_test(word.removesuffix(",")) for word in others))


def _shown(text: str) -> str:
    return code(shorten(text.replace("`", "'"), 60))
