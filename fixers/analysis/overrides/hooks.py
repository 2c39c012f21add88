"""Finds the hook that a base class offers in place of a method that it guards."""

import ast
from dataclasses import dataclass

from fixers.analysis.nodes import strings_in
from fixers.source import Source
from fixers.syntax.calls import accepts, positional
from fixers.syntax.classes import (
    Class,
    ancestry,
    is_abstract,
    member,
    reached,
    self_uses,
    subclasses,
)
from fixers.syntax.names import Definition, Function
from fixers.syntax.words import likeness
from fixers.wording import listed


@dataclass(frozen=True)
class Hook:
    name: str
    signs: dict[str, int]
    """What shows that this is the hook, each with its weight."""
    fits: bool
    """Whether the override can be called as the hook is."""

    @property
    def weight(self) -> int:
        return sum(self.signs.values()) - (0 if self.fits else 4)


def likeliest_hooks(
    source: Source, base: Class, name: str, offender: Class, said: set[str]
) -> list[Hook]:
    """The hook for `base.name`; several, if nothing tells them apart."""
    wrapper, override = base.method(name), member(source, offender, name)
    if wrapper is None or override is None:
        return []
    uses = [use for function in reached(source, base, wrapper) for use in self_uses(function)]
    used = {use.attr for use in uses} | set(strings_in(wrapper))
    family = subclasses(source, base)
    methods = {
        n for cls in (*ancestry(source, base), *family) for n in cls.members if cls.method(n)
    }
    hooks = []
    for hook in sorted(methods - {name}):
        declared, own = member(source, base, hook), member(source, offender, hook)
        abstract = bool(
            declared and isinstance(declared.node, Function) and is_abstract(declared.node)
        )
        if (
            hook not in used
            and not (declared and hook in said)
            and not (abstract and own == declared)
        ):
            continue
        siblings = [cls.name for cls in family if hook in cls.members and name not in cls.members]
        calls = [n for use in uses if use.attr == hook for n in _call_of(base, use)]
        signs = {
            "the error names it": 8 * (hook in said),
            f"`{base.name}.{name}` calls it": 4 * (hook in used),
            "it gives that method's result": 2 * any(_is_kept(base, call) for call in calls),
            "it is abstract": 3 * abstract,
            f"`{offender.name}` lacks it": 2 * (abstract and own == declared),
            f"it is defined by {listed(siblings[:3] or [''])}": 2 * bool(siblings),
            "its name is alike": 2 * (likeness(hook, name) >= 0.75),
            "it has the same parameters": int(_same_parameters(declared, override)),
        }
        fits = _fits(override, declared, calls)
        hooks.append(Hook(hook, {sign: weight for sign, weight in signs.items() if weight}, fits))
    best = max((hook.weight for hook in hooks), default=0)
    return [hook for hook in hooks if hook.weight == best]


def _call_of(base: Class, use: ast.Attribute) -> list[ast.Call]:
    call = base.file.parents.get(use)
    return [call] if isinstance(call, ast.Call) and call.func is use else []


def _is_kept(base: Class, call: ast.Call) -> bool:
    """Whether the call's result is returned, at once or through a variable."""
    statement = base.file.statement_of(call)
    return isinstance(statement, ast.Return | ast.Assign | ast.AnnAssign | ast.For)


def _same_parameters(one: Definition | None, other: Definition) -> bool:
    if not (one and isinstance(one.node, Function) and isinstance(other.node, Function)):
        return False
    return positional(one.file, one.node) == positional(other.file, other.node)


def _fits(override: Definition, hook: Definition | None, calls: list[ast.Call]) -> bool:
    if not isinstance(override.node, Function):
        return True
    if hook and isinstance(hook.node, Function) and type(hook.node) is not type(override.node):
        return False
    return all(accepts(override.file, override.node, call) for call in calls)
