"""Learns the new name of a method or an attribute that a library's class has lost."""

import re

from pydantic import TypeAdapter

from fixers.drift.advice import advised, warnings_about
from fixers.drift.errors import LocatedError
from fixers.drift.rules import ChangeRule
from fixers.drift.uses import leaf
from fixers.lab import Lab, Probe
from fixers.source import Source
from fixers.syntax.values import probe_code

_MISSING = re.compile(
    r"AttributeError: (?:type object )?'([\w.]+)'(?: object)? has no attribute '(\w+)'"
)


def learnt_member_rule(error: LocatedError, source: Source, lab: Lab) -> list[ChangeRule]:
    missing = _MISSING.match(error.text)
    if not missing or error.swallowed or missing[1] == "NoneType":
        return []
    owner, old = missing.groups()
    said = [("its message names `{}`", advised(error.raised.message))]
    said += [
        (f"`{one.release}` warned to use `{{}}`", advised(one.message))
        for one in warnings_about(old, error, lab)
    ]
    # A class of the repository is another fixer's, unless a library has spoken of the name.
    if any(source.mentioning(f"class {leaf(owner)}")) and not any(names for _, names in said):
        return []
    members = _members(old, error, lab)
    renamed = rf"(?i:formerly|previously|renamed from|replaces)( \w+){{0,2}} \W{{0,3}}{old}\b"
    letters = old.replace("_", "").lower()
    for evidence, names in (
        *said,
        ("`{}` says that it was so called", [n for n in members if re.search(renamed, members[n])]),
        ("it has `{}`", [n for n in members if n.replace("_", "").lower() == letters]),
    ):
        if len(found := members.keys() & set(map(leaf, names)) - {old}) == 1:
            new = found.pop()
            rule = ChangeRule(
                title=f"Replace `{old}` with `{new}`",
                about=f"The installed `{owner}` has no `{old}`, and {evidence.format(new)}.",
                doubt=f"Only the tests show that `{new}` does what `{old}` did.",
                pattern=f"owner.{old}",
                new=f"owner.{new}",
                before="",
                gives="",
            )
            return [rule]
    return []


def _members(old: str, error: LocatedError, lab: Lab) -> dict[str, str]:
    code = probe_code("fixers.api_drift", "members", NAME=old)
    probe = Probe(path=error.file.path, line=error.line, code=code, when="exception", limit=1)
    seen = [one.value for one in lab.trial(probes=[probe]).observations if one.value]
    return TypeAdapter(dict[str, str]).validate_python(seen[-1] if seen else {})
