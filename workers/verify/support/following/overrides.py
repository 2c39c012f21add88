"""An edit that renames an override to what its base class now calls or demands."""

import ast
from contextlib import suppress
from typing import NamedTuple

from fixers.analysis.overrides.forbidden import HookRename
from fixers.analysis.overrides.hooks import likeliest_hooks
from fixers.analysis.overrides.refusal import read_refusal
from fixers.parsing import unparse
from fixers.syntax.classes import Class, class_around, classes_in, is_self, is_super, reached
from fixers.syntax.declining import Decline
from fixers.syntax.names import Function, last_name
from workers.verify.alignment import Difference
from workers.verify.support.following.edits import PatchEdits


class Renamed(NamedTuple):
    base: Class
    old: str
    new: str

    @property
    def is_wrapped(self) -> bool:
        """Whether the base keeps the old name, for a method that calls the new one."""
        return self.old in self.base.members


def renamed_override(patch: PatchEdits, edit: Difference) -> Renamed | None:
    old, new, parent = edit.old, edit.new, edit.old_parent
    if not (isinstance(old, Function) and isinstance(new, Function) and type(old) is type(new)):
        return None
    if not isinstance(parent, ast.ClassDef):
        return None
    targets, cls = patch.interface.before, Class(edit.file.old, parent)
    # A mixin meets the base only in the classes that use it.
    line = [c for heir in (cls, *targets.subclasses(cls)) for c in targets.ancestry(heir)]
    others = [c for c in dict.fromkeys(line) if cls not in targets.ancestry(c)]
    for base in others[::-1] if new.name not in cls.members else ():
        if old.name in base.members:
            is_right = _moves_to_the_hook(patch, base, cls, old.name, new.name)
        else:
            is_asked = new.name in base.members and {old.name, new.name} <= _said(patch, base)
            is_right = is_asked or patch.successors.is_renamed(*base, old.name, new.name)
        if is_right:
            renamed = Renamed(base, old.name, new.name)
            return None if _leaves_an_heir_behind(patch, renamed) else renamed
    return None


def goes_with(patch: PatchEdits, renamed: Renamed, edit: Difference) -> bool:
    """Whether an edit is a class's own use of the method that was renamed."""
    old, new = edit.old, edit.new
    if isinstance(edit.old_parent, Function) and old in edit.old_parent.decorator_list:
        names = [unparse(node).split(".") for node in (old, new) if node]
        return names == [[renamed.old, *names[0][1:]], [renamed.new, *names[0][1:]]]
    if not (isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute)):
        return False
    cls, targets = class_around(edit.file.old, old), patch.interface.before
    if (old.attr, new.attr) != (renamed.old, renamed.new) or cls is None:
        return False
    line = [c for heir in (cls, *targets.subclasses(cls)) for c in targets.ancestry(heir)]
    if renamed.base not in line or ast.dump(old.value) != ast.dump(new.value):
        return False
    calls_up = is_super(old.value) or last_name(old.value) in {one.name for one in line}
    if renamed.is_wrapped:
        # Any other caller must still go through the wrapper.
        override = cls.method(renamed.old) or cls.method(renamed.new)
        inside = reached(targets.source, cls, override) if override else []
        return calls_up and cls.file.function_at(old.lineno) in inside
    return calls_up or is_self(old.value)


def _moves_to_the_hook(patch: PatchEdits, base: Class, cls: Class, old: str, new: str) -> bool:
    source = patch.interface.diff.before
    refusal = next(filter(None, (read_refusal(one, source) for one in patch.failures)), None)
    hooks = likeliest_hooks(source, base, old, cls, refusal.said) if refusal else []
    if [hook.name for hook in hooks] == [new]:
        move = HookRename(source, base, old, hooks[0], cls)
        with suppress(Decline):
            move.check(cls)
            return move.repeated_work(cls) is None
    return False


def _said(patch: PatchEdits, base: Class) -> set[str]:
    """The names in the message of a guard that `base` holds."""
    refusals = (read_refusal(one, patch.interface.diff.before) for one in patch.failures)
    return {name for one in refusals if one and base in one.guards for name in one.said}


def _leaves_an_heir_behind(patch: PatchEdits, renamed: Renamed) -> bool:
    """Whether a subclass in the product still overrides the old name."""
    targets, base = patch.interface.after, renamed.base
    bases = [c for c in classes_in(targets.source[base.file.path]) if c.name == base.name]
    heirs = (heir for one in bases for heir in targets.subclasses(one) if not heir.file.is_test)
    above = {older for one in bases for older in targets.ancestry(one)}
    line = {older for heir in heirs for older in targets.ancestry(heir)}
    return any(renamed.old in cls.members for cls in line - above)
