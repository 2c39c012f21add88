"""Moves an override that its base class forbids to the base's hook."""

import ast
import re
from dataclasses import dataclass

from fixers.analysis.nodes import nodes_in
from fixers.analysis.overrides.hooks import Hook, likeliest_hooks
from fixers.analysis.overrides.refusal import Refusal
from fixers.analysis.overrides.renaming import definer, family, rename_member
from fixers.analysis.overrides.repeats import compounding, converts, doubtful
from fixers.lab import Lab
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal, Role
from fixers.source import Source
from fixers.syntax.calls import rename
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    decorators,
    is_super,
    reached,
    self_uses,
    subclasses,
)
from fixers.syntax.declining import Decline
from fixers.syntax.names import Function, module_name, resolve
from fixers.syntax.words import title
from fixers.wording import listed

_PLAIN_DECORATORS = {"abstractmethod", "classmethod", "property", "staticmethod"}
_ON_PURPOSE = re.compile(r"deliberate|intentional|on purpose|must not|never", re.I)
_AVOIDS = re.compile(r"bypass|skip|avoid|cache|wrapper", re.I)


def proposals(refusal: Refusal, source: Source, lab: Lab, fixer: str) -> list[Proposal]:
    for offender in refusal.offenders:
        for name, base in _guarded(refusal, source, offender):
            hooks = likeliest_hooks(source, base, name, offender, refusal.said)
            moves = [HookRename(source, base, name, hook, offender) for hook in hooks]
            for move in moves:
                move.check(move.first)
            if moves:
                return [move.proposal(move.others(refusal, lab), fixer) for move in moves]
    return []


def _guarded(refusal: Refusal, source: Source, offender: Class) -> list[tuple[str, Class]]:
    """The overridden methods that the guard may mean, likeliest first, each with its base."""
    line = ancestry(source, offender)
    above_guard = [
        cls for guard in refusal.guards if guard in line for cls in ancestry(source, guard)
    ]
    found = []
    for name in dict.fromkeys(name for cls in line for name in cls.members):
        owners = [cls for cls in line if name in cls.members][1:]
        wrappers = [cls for cls in owners if (m := cls.method(name)) and any(self_uses(m))]
        bases = [cls for cls in owners if cls in above_guard] or wrappers[::-1] or owners
        method = bases[0].method(name) if bases else None
        if method and (name in refusal.said | refusal.held or not name.startswith("__init")):
            marked = bool(decorators(method) - _PLAIN_DECORATORS) and refusal.at_definition
            signs = (name in refusal.said, name in refusal.held, name in refusal.written, marked)
            found += [(signs, name, bases[0])] if any(signs) else []
    return [(name, base) for _, name, base in sorted(found, key=lambda f: f[0], reverse=True)]


@dataclass(frozen=True)
class HookRename:
    """The rename of the method `name` to `hook` in the subclasses of `base`."""

    source: Source
    base: Class
    name: str
    hook: Hook
    offender: Class

    @property
    def first(self) -> Class:
        """The class that holds the override that failed: the offender, a parent or a mixin."""
        return definer(self.source, self.offender, self.name) or self.offender

    def check(self, cls: Class) -> None:
        """Raise `Decline` if the rename would change what `cls` or its users do."""
        name, hook = f"{cls.name}.{self.name}", self.hook.name
        if hook in cls.members:
            raise Decline(
                f"`{cls.name}` defines both `{self.name}` and `{hook}`. A rename would make one "
                "shadow the other: their bodies need merging by hand."
            )
        if not self.hook.fits:
            raise Decline(
                f"`{name}` cannot be called in the way that `{self.base.name}` calls `{hook}`."
            )
        if any(use.attr == hook for method in self._methods(cls) for use in self_uses(method)):
            raise Decline(f"`{name}` calls `self.{hook}`, so under that name it would call itself.")
        self._check_meaning(cls)
        for user in subclasses(self.source, cls):
            line = ancestry(self.source, user)
            if self.base not in line and not self._is_mixin(user):
                raise Decline(
                    f"`{name}` also serves `{user.name}`, which is no `{self.base.name}` and "
                    "would lose the method in a rename."
                )
            for nearer in line[: line.index(cls)]:
                method = nearer.method(hook)
                chains = method and (_super_uses(method, hook) or _super_uses(method, self.name))
                if method and self._calls_up(cls) and not chains:
                    raise Decline(
                        f"`{name}` wraps `{nearer.name}.{hook}`, which after a rename would "
                        "silently replace it."
                    )

    def _check_meaning(self, cls: Class) -> None:
        """An override that replaced the wrapper may not be fit to run inside it."""
        wrapper, override = self.base.method(self.name), cls.method(self.name)
        if not (wrapper and override) or self._calls_up(cls):
            return
        name = f"{cls.name}.{self.name}"
        if step := min(compounding(wrapper, override, self.hook.name), default=""):
            raise Decline(
                f"`{name}` and its base's wrapper both do `{step}`. After a rename it would be "
                "done twice: the override must lose it, by hand."
            )
        if converts(wrapper, self.hook.name):
            raise Decline(
                f"`{self.hook.name}` gets its argument in another unit than `{name}` does."
            )
        comments = re.findall(r"# *(.*)", cls.file.code(override))
        for text in (*comments, *(ast.get_docstring(override) or "").splitlines()):
            if _ON_PURPOSE.search(text) and _AVOIDS.search(text):
                raise Decline(f'A rename would put `{name}` inside the wrapper, but: "{text}"')

    def _is_mixin(self, cls: Class) -> bool:
        return any(
            self.base in ancestry(self.source, user) for user in subclasses(self.source, cls)
        )

    def _methods(self, cls: Class) -> list[Function]:
        """The override, and the class's own methods that it uses."""
        override = cls.method(self.name)
        used = reached(self.source, cls, override) if override else []
        return [method for method in used if cls.node in cls.file.ancestors(method)]

    def _calls_up(self, cls: Class) -> list[ast.Attribute]:
        """The calls of a parent's method that would lead back here through the wrapper."""
        parents = ancestry(self.source, cls)
        return [
            node
            for method in self._methods(cls)
            for node in nodes_in(method, ast.Attribute)
            if node.attr == self.name
            if is_super(node.value)
            or as_class(resolve(self.source, cls.file, node.value)) in parents
        ]

    def edits(self, classes: list[Class]) -> list[Edit]:
        edits = []
        for cls in classes:
            role: Role = REQUIRED if cls == self.first else OPTIONAL
            edits += rename_member(cls, self.name, self.hook.name, role)
            edits += [rename(cls.file, n, self.hook.name, OPTIONAL) for n in self._calls_up(cls)]
        for child in dict.fromkeys(
            child for cls in classes for child in subclasses(self.source, cls)
        ):
            # A subclass that has moved to the hook may still call its parent by the old name.
            method = child.method(self.hook.name)
            uses = _super_uses(method, self.name) if method else []
            edits += [rename(child.file, use, self.hook.name, OPTIONAL) for use in uses]
        return edits

    def others(self, refusal: Refusal, lab: Lab) -> list[Class]:
        """The other classes that the guard would refuse, and that are as safe to rename."""
        found = []
        for cls in family(self.source, self.base, self.offender):
            if self.name in cls.members and cls != self.first and not _opts_out(cls, refusal, self):
                try:
                    self.check(cls)
                except Decline:
                    continue
                found.append(cls)
        if refusal.at_definition:
            return [cls for cls in found if not self._loads_as_it_is(cls, found, lab)]
        return found

    def _loads_as_it_is(self, cls: Class, others: list[Class], lab: Lab) -> bool:
        if not isinstance(cls.file.parents[cls.node], ast.Module):
            return False
        users = [cls, *subclasses(self.source, cls)]
        modules = sorted({module_name(self.source, user.file.path) for user in users})
        code = f"import importlib\nresult = all(map(importlib.import_module, {modules!r}))"
        rest = self.edits([self.first, *(other for other in others if other != cls)])
        return lab.evaluate(code, rest).value is True

    def proposal(self, others: list[Class], fixer: str) -> Proposal:
        classes, name, hook = [self.first, *others], self.name, self.hook.name
        wrapper = f"{self.base.name}.{name}"
        calls = any(map(self._calls_up, classes))
        return Proposal(
            fixer=fixer,
            title=title(
                f"Rename `{self.first.name}.{name}` to `{hook}`",
                "Move a forbidden override to its hook",
            ),
            root_cause=f"`{self.first.name}` overrides `{wrapper}`, which the base class forbids: "
            f"subclasses supply `{hook}`.",
            fix=f"Rename `{name}` to `{hook}` in {listed(cls.name for cls in classes)}"
            + (", with the calls to a parent that would otherwise recurse." if calls else "."),
            edits=tuple(self.edits(classes)),
            doubts=tuple(filter(None, map(self.repeated_work, classes))),
            notes=(
                f"`{hook}` is the hook: {'; '.join(self.hook.signs)}.",
                f"The guard is unchanged. Callers still use `{wrapper}`, which now runs around "
                "the renamed method.",
            ),
        )

    def repeated_work(self, cls: Class) -> str | None:
        wrapper, override = self.base.method(self.name), cls.method(self.name)
        if not (wrapper and override):
            return None
        hook = self.hook.name
        steps = compounding(wrapper, override, hook) or doubtful(wrapper, override, hook)
        if not steps:
            return None
        return f"`{cls.name}` and its base's wrapper both run `{min(steps)}`, now in one call."


def _opts_out(cls: Class, refusal: Refusal, move: HookRename) -> bool:
    """Whether a class sets something that the guard reads, and that the failing class does not."""
    flags = {name for name in cls.members if not cls.method(name)} | {cls.name}
    unusual = flags - {move.name, move.first.name, *move.first.members}
    return not refusal.at_definition and bool(unusual & refusal.written)


def _super_uses(method: Function, name: str) -> list[ast.Attribute]:
    return [
        node
        for node in nodes_in(method, ast.Attribute)
        if node.attr == name and is_super(node.value)
    ]
