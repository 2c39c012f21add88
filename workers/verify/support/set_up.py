"""Every edit brings a test's fake up to date with the real class, and none touches an assertion."""

import ast
from collections.abc import Iterator

from fixers.analysis.fakes import is_fake_maker
from fixers.analysis.nodes import variable_names
from fixers.analysis.references.faults import name_used
from fixers.analysis.references.successors import Versions
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import Class, classes_in, self_uses
from fixers.syntax.history import declared
from fixers.syntax.names import Function, dotted, last_name
from workers.verify.alignment import Difference
from workers.verify.context import RunContext, StaticContext
from workers.verify.support.following.edits import PatchEdits, read_edits, versions_of
from workers.verify.support.following.names import follows_attribute, follows_name

_EMPTY = {"None", "False", "0", "0.0", "''", "()", "[]", "{}", "set()"}


def support(context: RunContext) -> str | None:
    return sentence(context, versions_of(context))


def sentence(context: StaticContext, versions: Versions) -> str | None:
    """`support`, for a caller with no runs. `versions` gives the older versions of a file."""
    patch = read_edits(context, versions)
    if patch is None or patch.repointed or not all(f.is_test for f in context.diff.parsed):
        return None
    if not patch.edits or any(_is_asserted(e) or not _matched(patch, e) for e in patch.edits):
        return None
    return "The patch only makes a test's set-up match the real code, and changes no assertion."


def _is_asserted(edit: Difference) -> bool:
    around = (edit.new_parent, *edit.file.new.ancestors(edit.new_parent))
    return any(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Call) and (last_name(node) or "").startswith(("assert", "param")))
        for node in around
    )


def _matched(patch: PatchEdits, edit: Difference) -> str | None:
    """The name in which an edit makes the set-up agree with the real code, if it does."""
    file, parent = edit.file.new, edit.new_parent
    in_fake = isinstance(parent, ast.Call) and is_fake_maker(parent)
    match edit.old, edit.new:
        case None, ast.keyword("spec" | "spec_set", value) if in_fake:
            real = patch.interface.after.of(file, value)
            return real.name if real and real.as_class and not real.file.is_test else None
        case None, ast.keyword(str(name), value) if in_fake:
            return name if _is_default(patch, name, value) else None
        case None, ast.Assign([ast.Attribute(holder, name)], value):
            is_new = name not in _attributes(edit.old_parent)
            is_set_up = is_new and _is_fake(parent, holder)
            return name if is_set_up and _is_default(patch, name, value) else None
        case None, ast.Assign([ast.Name(name)], value) if isinstance(parent, ast.ClassDef):
            return name if _is_default(patch, name, value) else None
        case (ast.keyword(str(old)), ast.keyword(str(name))) if in_fake:
            return name if follows_attribute(patch, old, name) else None
        case ast.FunctionDef(old), ast.FunctionDef(name) if isinstance(parent, ast.ClassDef):
            return name if follows_attribute(patch, old, name) else None
        case None, ast.arg(name) if _takes_as_the_real_one(patch, file, parent, name):
            return name
        case None, ast.expr() as default if isinstance(parent, ast.arguments):
            # Defaults belong to the last parameters, so this is that of one which is added.
            added = [e.new for e in patch.edits if e.new_parent is parent and e.old is None]
            function = file.parents[parent]
            defaults = parameters(function) if isinstance(function, Function | ast.Lambda) else {}
            owners = (
                n.arg for n in added if isinstance(n, ast.arg) and defaults.get(n.arg) is default
            )
            return next(owners, None)
    return follows_name(patch, edit)


def _attributes(parent: ast.AST) -> set[str]:
    stores = (n for n in ast.walk(parent) if isinstance(n, ast.Attribute))
    return {node.attr for node in stores if isinstance(node.ctx, ast.Store)}


def _is_fake(block: ast.AST, holder: ast.expr) -> bool:
    """Whether a variable is a stub's `self`, a mock, or an object made without `__init__`."""
    if dotted(holder) == "self":
        return getattr(block, "name", None) == "__init__"
    return any(
        isinstance(node, ast.Assign)
        and dotted(node.targets[0]) == dotted(holder)
        and isinstance(node.value, ast.Call)
        and (is_fake_maker(node.value) or last_name(node.value) == "__new__")
        for node in ast.walk(block)
    )


def _is_default(patch: PatchEdits, name: str, value: ast.expr) -> bool:
    """Whether a real class has the attribute, and starts it with this value or names no value."""
    classes = [cls for cls in _real_classes(patch, name) if name in declared(cls.node)]
    defaults = {text for cls in classes for text in _defaults(cls, name)}
    # Any other value is an input, which may have been picked to make the test pass.
    allowed = defaults or (_EMPTY if classes and patch.error_says(f"'{name}'") else set())
    return unparse(value) in allowed


def _defaults(cls: Class, name: str) -> Iterator[str]:
    node, init = declared(cls.node)[name], cls.method("__init__")
    stores = (
        [u for u in self_uses(init) if u.attr == name and isinstance(u.ctx, ast.Store)]
        if init
        else []
    )
    value = getattr(cls.file.parents[stores[0]] if stores else node, "value", None)
    for part in value.values if isinstance(value, ast.BoolOp) else [value]:
        given = parameters(init).get(part.id) if init and isinstance(part, ast.Name) else part
        if given and not any(not name.isupper() for name in variable_names(given)):
            yield unparse(given)


def _real_classes(patch: PatchEdits, name: str) -> Iterator[Class]:
    files = (file for file in patch.interface.files_using({name}) if not file.is_test)
    return (cls for file in files for cls in classes_in(file))


def _takes_as_the_real_one(patch: PatchEdits, file: SourceFile, args: ast.AST, name: str) -> bool:
    """Whether a stub gains a parameter that the real function has. A test's own is a fixture."""
    stub = file.parents[args]
    # A lambda has the name of what it is patched in for.
    title = getattr(stub, "name", None) or name_used(file.parents[stub])
    if not title or title.startswith("test"):
        return False
    return any(
        isinstance(real, Function) and title.endswith(real.name) and name in parameters(real)
        for other in patch.interface.files_using({name})
        if not other.is_test
        for real in other.parents
    )
