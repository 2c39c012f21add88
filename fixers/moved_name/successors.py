"""Decides what replaces each missing name, from the rules and the installed library's answers."""

import re
from collections.abc import Iterable
from keyword import iskeyword
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from fixers.drift.advice import ADVICE, advised, warnings_about
from fixers.drift.errors import LocatedError
from fixers.drift.patch import DriftPatch
from fixers.drift.rules import MoveRule, moves
from fixers.drift.uses import leaf, prefixes, shown, uses_in
from fixers.frozen import Frozen
from fixers.syntax.values import probe_code

_EVIDENCE = {
    "moved": ("its own message says where it went", None),
    "advised": ("its own message names `{new}`", "The library advises `{new}` in place of `{old}`"),
    "foretold": ("its older release warned to use `{new}`", "`{new}` takes the place of `{old}`"),
    "unbundled": ("`{new}` is installed by itself", "`{new}` must now be a declared dependency"),
    "namesake": ("it has `{new}`", "`{new}` was found by its name alone"),
    "respelt": ("it has `{new}`", "`{new}` was found by its likeness to `{old}`"),
}


class Suggestion(Frozen):
    old: str
    new: str
    how: Literal["moved", "advised", "foretold", "unbundled", "namesake", "respelt"]
    module: str


class NameInfo(Frozen):
    """What the installed library says about one name."""

    gone: str | None = None
    """The shortest prefix of the name that is missing."""
    message: str = ""
    is_module: bool = False
    found: Suggestion | None = None


class Successor(NamedTuple):
    new: str
    rule: MoveRule


def known(name: str) -> str | None:
    """The prefix of `name` that a rule covers."""
    return next((prefix for prefix in prefixes(name) if prefix in moves()), None)


def is_name(code: str) -> bool:
    return all(part.isidentifier() and not iskeyword(part) for part in code.split("."))


def ask(patch: DriftPatch, wanted: Iterable[str]) -> dict[str, NameInfo]:
    """Facts about the `wanted` names, and about the used names that the same rules cover."""
    names = set(wanted)
    sought = sorted(name for name in names if not known(name))
    family = {old for name in names if (key := known(name)) for old in moves()[key].successors}
    for file in patch.files_using(family) if family else ():
        names |= {key for use in uses_in(patch.source, file) if (key := known(use.name)) in family}
    olds = {key for name in names if (key := known(name))}
    warned = {name for name in names if _is_deprecated(name, patch.error)}
    warned |= olds if any(map(known, warned)) else set()
    names |= olds | {new for old in olds if is_name(new := moves()[old].successors[old])}
    code = probe_code(
        "fixers.moved_name",
        "successors",
        NAMES=sorted(filter(None, names)),
        SOUGHT=sought,
        ADVICE=ADVICE.pattern,
        FORETOLD={part: _foretold(part, patch) for name in sought for part in name.split(".")[1:]},
        STRICT=patch.error.is_warning,
        WARNED=dict.fromkeys(warned, patch.error.raised.message),
    )
    answer = patch.lab.evaluate(f"{code}\nresult = answer()")
    return TypeAdapter(dict[str, NameInfo]).validate_python(answer.value or {})


def _foretold(name: str, patch: DriftPatch) -> list[str]:
    warnings = warnings_about(name, patch.error, patch.lab)
    return [new for warning in warnings for new in advised(warning.message)]


def _is_deprecated(name: str, error: LocatedError) -> bool:
    says = rf"\b{leaf(name)}\W{{0,3}} (alias |function )?(is|was|has been) (now )?deprecated"
    return error.is_warning and bool(re.search(says, error.raised.message))


def successors(infos: dict[str, NameInfo]) -> dict[str, Successor]:
    """By old name. A name that is still there, or whose successor is not, has none."""
    table = {}
    for name, info in infos.items():
        if info.found:
            table[info.found.old] = Successor(info.found.new, _rule_for(info.found))
        elif info.gone and name in moves():
            new = moves()[name].successors[name]
            if not infos.get(new, NameInfo()).gone:
                table[name] = Successor(new, moves()[name])
    return table


def _rule_for(found: Suggestion) -> MoveRule:
    names = {"old": shown(found.old), "new": shown(found.new)}
    evidence, doubt = _EVIDENCE[found.how]
    library = found.old.partition(".")[0]
    return MoveRule(
        about=f"The installed `{library}` has no `{found.old}`, and {evidence.format(**names)}.",
        doubt=doubt and f"{doubt.format(**names)}; only the tests show that it behaves the same.",
        module=found.old.rpartition(".")[0],
        to=found.module,
        before="",
        gives="",
    )
