"""Learns a renamed keyword from a library's message, docstring or signature, or an old warning."""

import ast
import re
from difflib import get_close_matches

from fixers.drift.advice import advised, warnings_about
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
_IDLE = re.compile(r"(?:has no effect|is ignored|is unused|does nothing)(?: and will be|[.,;]|$)")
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
        found = _warned_of(olds[0], error, lab) or _successor(olds[0], call, signature, error)
        if found:
            return [_rule(use.name, olds[0], *found)]
        if not error.swallowed:
            lab.decline(
                f"`{use.name}` no longer takes `{olds[0]}`, and the library names no successor; "
                "dropping an argument could change what the call does."
            )
        return []
    # Only a run can tell whose method is called, so nothing but a warning speaks for one.
    method = re.search(r"\.(\w+)\(\) got an unexpected keyword argument '(\w+)'", error.text)
    if method and (found := _warned_of(method[2], error, lab)):
        return [_rule(f".{method[1]}", method[2], *found)]
    return []


def _warned_of(old: str, error: LocatedError, lab: Lab) -> tuple[str, str] | None:
    """The keyword that an older release advised, or none where it said that this one is idle."""
    for warning in warnings_about(old, error, lab):
        if len(names := set(advised(warning.message)) - {old}) == 1 and "." not in min(names):
            return min(names), f"`{warning.release}` warned to use `{min(names)}`"
        if old in warning.message and _IDLE.search(warning.message):
            return "", f"`{warning.release}` warned that it has no effect"
    return None


def _successor(
    old: str, call: ast.Call, signature: InstalledSignature, error: LocatedError
) -> tuple[str, str] | None:
    """The new keyword, and the evidence for it."""
    free = [n for n in signature.names[len(call.args) :] if n != old and not keyword(call, n)]
    if not error.is_warning and old in signature.names:
        return None  # Something that this function calls refused it.
    message = error.raised.message.partition("Did you mean")[0]
    named = [name for name in free if re.search(rf"{_QUOTED}{name}\b", message)]
    renamed = (
        rf"\b{old}{_QUOTED} (?:was|is|has been) renamed to {_QUOTED}{{0}}\b"
        rf"|(?i:renamed (?:from )?{_QUOTED}{old}{_QUOTED} to {_QUOTED}{{0}}\b)"
    )
    documented = [name for name in free if re.search(renamed.format(name), signature.doc)]
    alike = [] if error.is_warning else get_close_matches(old, free, cutoff=0.8)
    for names, evidence in (
        (named, "its message names `{}`"),
        (documented, "its docstring says that it is now `{}`"),
        ([name for name in free if name in signature.required], "it requires `{}`"),
        (alike, "its signature has `{}`"),
    ):
        if len(names) == 1:
            return names[0], evidence.format(names[0])
    return None


def _rule(function: str, old: str, new: str, evidence: str) -> ChangeRule:
    name = leaf(function)
    return ChangeRule(
        title=f"Pass `{old}` to `{name}` as `{new}`"
        if new
        else f"Stop passing `{old}` to `{name}`",
        about=f"The installed `{function.lstrip('.')}` no longer takes `{old}`, and {evidence}.",
        doubt=f"Only the tests show that `{new}` means what `{old}` did." if new else None,
        calls=(function,),
        rename={old: new} if new else {},
        drop=() if new else (old,),
        before="",
        gives="",
    )
