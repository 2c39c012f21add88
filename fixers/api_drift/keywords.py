"""Learns a renamed keyword from the installed library: its message, docstring or signature."""

import ast
import re
from difflib import get_close_matches

from fixers.drift.errors import LocatedError
from fixers.drift.rules import ChangeRule
from fixers.drift.uses import leaf, uses_in
from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.source import Source
from fixers.syntax.calls import keyword
from fixers.syntax.values import probe_code

_REFUSED = re.compile(
    r"unexpected keyword argument '(\w+)'|'(\w+)' is an invalid keyword|no longer accepts? .?(\w+)"
)
_QUOTED = r"[`'\"]+"


class InstalledSignature(Frozen):
    names: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    doc: str = ""


def learnt_rule(error: LocatedError, source: Source, lab: Lab) -> list[ChangeRule]:
    """At most one rule, for a library call on the failing line whose keyword the error names."""
    refused = _REFUSED.search(error.raised.message if error.raised.type == "TypeError" else "")
    if not refused and not error.is_warning:
        return []
    for use in uses_in(source, error.file):
        call = error.file.parents[use.node]
        if not (isinstance(call, ast.Call) and call.func is use.node and use.alias):
            continue
        named = [item.arg for item in call.keywords if item.arg and error.mentions(item.arg)]
        olds = [name for name in named if not refused or name in refused.groups()]
        if not olds or not error.is_at(error.file, call):
            continue
        code = probe_code("fixers.api_drift", "signature", NAME=use.name)
        signature = InstalledSignature.model_validate(
            lab.evaluate(f"{code}\nresult = answer()").value or {}
        )
        if found := _successor(olds[0], call, signature, error):
            return [_rule(use.name, olds[0], *found)]
        if not error.swallowed:
            lab.decline(
                f"`{use.name}` no longer takes `{olds[0]}`, and the library names no successor; "
                "dropping an argument could change what the call does."
            )
    return []


def _successor(
    old: str, call: ast.Call, signature: InstalledSignature, error: LocatedError
) -> tuple[str, str] | None:
    """The new keyword, and the evidence for it."""
    free = [n for n in signature.names[len(call.args) :] if n != old and not keyword(call, n)]
    if not error.is_warning and old in signature.names:
        return None  # Something that this function calls refused it.
    message = error.raised.message.partition("Did you mean")[0]
    advised = [name for name in free if re.search(rf"{_QUOTED}{name}\b", message)]
    renamed = (
        rf"\b{old}{_QUOTED} (?:was|is|has been) renamed to {_QUOTED}{{0}}\b"
        rf"|(?i:renamed (?:from )?{_QUOTED}{old}{_QUOTED} to {_QUOTED}{{0}}\b)"
    )
    documented = [name for name in free if re.search(renamed.format(name), signature.doc)]
    alike = [] if error.is_warning else get_close_matches(old, free, cutoff=0.8)
    for names, evidence in (
        (advised, "its message names `{}`"),
        (documented, "its docstring says that it is now `{}`"),
        ([name for name in free if name in signature.required], "it requires `{}`"),
        (alike, "its signature has `{}`"),
    ):
        if len(names) == 1:
            return names[0], evidence.format(names[0])
    return None


def _rule(function: str, old: str, new: str, evidence: str) -> ChangeRule:
    return ChangeRule(
        title=f"Pass `{old}` to `{leaf(function)}` as `{new}`",
        about=f"The installed `{function}` no longer takes `{old}`, and {evidence}.",
        doubt=f"Only the tests show that `{new}` means what `{old}` did.",
        calls=(function,),
        rename={old: new},
        before="",
        gives="",
    )
