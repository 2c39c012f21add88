"""An override that its base no longer calls, or that would call itself through its base."""

import ast
from collections.abc import Iterator

from fixers.syntax.classes import Class, is_super, reached, self_uses
from fixers.syntax.names import Function
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding, Severity
from workers.verify.interface import Interface, interface_of, is_illustration, scopes


def check(context: StaticContext) -> Iterator[Finding]:
    interface = interface_of(context.diff)
    for file in context.diff.parsed:
        for old, new in scopes(file):
            if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
                cls = Class(file.new, new)
                yield from _recursing(interface, file, Class(file.old, old), cls)
                yield from _orphaned(interface, Class(file.old, old), cls)


def _recursing(interface: Interface, file: FileDiff, old: Class, cls: Class) -> Iterator[Finding]:
    for method in filter(None, map(cls.method, sorted(cls.members.keys() - old.members.keys()))):
        for use in ast.walk(method):
            if not (isinstance(use, ast.Attribute) and is_super(use.value)):
                continue
            above = interface.after.of(cls.file, use) if use.attr != method.name else None
            if not (above and isinstance(above.node, Function)):
                continue
            if method in reached(interface.diff.after, cls, above.node):
                # A method written under its name may well stop, as a visitor's do.
                is_renamed = use.attr in old.members and use.attr not in cls.members
                text = (
                    f"`super().{use.attr}` calls `self.{method.name}`, "
                    f"so `{cls.name}.{method.name}` calls itself."
                )
                yield finding_at(file, use, "recursion", "blocks" if is_renamed else "doubt", text)


def _orphaned(interface: Interface, old: Class, base: Class) -> Iterator[Finding]:
    gone = old.members.keys() - base.members.keys()
    for name in sorted(gone and gone & {use.attr for use in self_uses(old.node)}):
        if name.startswith("__") or not old.method(name) or _is_used(interface, name):
            continue
        if any(name in older.members for older in interface.after.ancestry(base)):
            continue
        is_renamed = any(map(base.method, base.members.keys() - old.members.keys()))
        for heir in interface.after.subclasses(base):
            if method := heir.method(name):
                is_certain = is_renamed and interface.after.is_plain(heir)
                is_run = not (heir.file.is_test or is_illustration(heir.file.path))
                level: Severity = "blocks" if is_certain and is_run else "doubt"
                text = f"`{heir.name}.{name}` overrides nothing now, and nothing calls it."
                path, line = heir.file.path, method.lineno
                yield Finding(check="unresolved", level=level, path=path, line=line, text=text)


def _is_used(interface: Interface, name: str) -> bool:
    return any(
        (isinstance(node, ast.Attribute) and node.attr == name and not is_super(node.value))
        or (isinstance(node, ast.Constant) and node.value == name)
        for file in interface.files_using({name})
        for node in file.parents
    )
