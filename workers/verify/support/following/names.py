"""An edit that replaces a name, an import, an attribute or a patch target by its successor."""

import ast

from fixers.analysis.references.faults import faults_at, name_used, patch_target
from fixers.drift.rules import changes, moves
from fixers.drift.uses import leaf, prefixes, shown, uses_in
from fixers.source import SourceFile
from fixers.syntax.history import declared
from fixers.syntax.names import bindings_at, dotted, imported_module, qualified
from workers.verify.alignment import Difference
from workers.verify.support.following.edits import PatchEdits


def follows_name(patch: PatchEdits, edit: Difference) -> str | None:
    file, parent = edit.file, edit.new_parent
    match edit.old, edit.new:
        case ast.Constant(str(old)), ast.Constant(str(new)) if isinstance(parent, ast.Call):
            if patch_target(parent) is not edit.new:
                return None
            if edit.new is parent.args[0]:
                return follows_move(patch, file.new, old, new)
            if owner := qualified(file.new, parent.args[0]):
                return follows_move(patch, file.new, f"{owner}.{old}", f"{owner}.{new}")
            return follows_attribute(patch, old, new)
        case ast.Name() | ast.Attribute() as was, ast.Name() | ast.Attribute() as now:
            origin = qualified(file.old, was)
            if origin and (home := _full_name(file.new, now)):
                return follows_move(patch, file.new, origin, home)
            return _follows_local_name(patch, edit, was, now)
    return None


def follows_move(patch: PatchEdits, file: SourceFile, old: str, new: str) -> str | None:
    """Words for the move that leads from one dotted name to the other, if there was one.

    What comes after the part that moved must be the same in both.
    """
    olds, news = (prefixes(name) for name in (old, new))
    for was, now in zip(olds, news, strict=False):
        if _library_moved(patch, was, now) or _repository_moved(patch, file, was, now):
            return f"`{shown(was)}` to `{shown(now)}`"
        if leaf(was) != leaf(now):
            break
    return None


def follows_attribute(patch: PatchEdits, old: str, new: str) -> str | None:
    """Words for the rename of an attribute whose object's class is unknown.

    No class of the product may still have the old name, and no code may use it.
    """
    files = list(patch.interface.files_using({old}))
    nodes = [(file, node) for file in files for node in (file.tree, *file.parents)]
    if any(isinstance(node, ast.Attribute) and node.attr == old for _, node in nodes) or any(
        isinstance(node, ast.ClassDef) and old in declared(node) and not file.is_test
        for file, node in nodes
    ):
        return None
    return f"`{old}` to `{new}`" if patch.successors.is_renamed_anywhere(old, new) else None


def has_broken_use(patch: PatchEdits, name: str) -> bool:
    return any(
        any(faults_at(patch.interface.after, file, node))
        for file in patch.interface.files_using({name})
        for node in file.parents
        if name_used(node) == name
    )


def _follows_local_name(
    patch: PatchEdits, edit: Difference, was: ast.expr, now: ast.expr
) -> str | None:
    file, before = edit.file, patch.interface.before
    if isinstance(was, ast.Name):
        old, new = was.id, dotted(now) or ""
        if bindings_at(file.old, was, old) or not file.old.tree:
            return None
        if _library_moved(patch, f"builtins.{old}", _full_name(file.new, now) or ""):
            return f"`{old}` to `{new}`"
        is_left = any(getattr(node, "id", None) == old for node in file.new.parents)
        is_renamed = patch.successors.is_renamed(file.old, file.old.tree, old, new)
        return f"`{old}` to `{new}`" if is_renamed and not is_left else None
    if not (isinstance(was, ast.Attribute) and isinstance(now, ast.Attribute)):
        return None
    if was.attr == now.attr:
        return _follows_local_name(patch, edit, was.value, now.value)
    if dotted(was.value) != dotted(now.value):
        return None
    owner = before.of(file.old, was.value)
    if owner and (cls := owner.as_class) and before.lacks(owner, was.attr):
        line = before.ancestry(cls)
        is_renamed = any(patch.successors.is_renamed(*c, was.attr, now.attr) for c in line)
        is_whole = is_renamed and not has_broken_use(patch, was.attr)
        return f"`{was.attr}` to `{now.attr}`" if is_whole else None
    return follows_attribute(patch, was.attr, now.attr)


def _full_name(file: SourceFile, node: ast.expr) -> str | None:
    name = dotted(node)
    is_built_in = name and not bindings_at(file, node, name.partition(".")[0])
    return f"builtins.{name}" if is_built_in else qualified(file, node)


def _library_moved(patch: PatchEdits, old: str, new: str) -> bool:
    if rule := moves().get(old):
        is_moved = not rule.doubt and shown(rule.successors[old]) == shown(new)
    else:
        plain = (r for r in changes() if not (r.doubt or r.add or r.wrap or r.when))
        is_moved = any(old in r.calls and r.to == new for r in plain) or (
            # The library's own message says where it went.
            leaf(old) == leaf(new)
            and old != new
            and patch.error_says(new)
            and patch.error_says("moved")
        )
    after = patch.interface.diff.after
    return is_moved and not any(
        use.name == old and not _is_fallback(file, use.alias)
        for file in after.mentioning(leaf(old))
        for use in uses_in(after, file)
    )


def _is_fallback(file: SourceFile, alias: ast.alias | None) -> bool:
    return bool(alias and any(isinstance(n, ast.ExceptHandler) for n in file.ancestors(alias)))


def _repository_moved(patch: PatchEdits, file: SourceFile, old: str, new: str) -> bool:
    before, successors = patch.interface.before, patch.successors
    place, _, name = old.rpartition(".")
    origin, found = before.named(place, file), before.named(new, file)
    home = before.named(new.rpartition(".")[0], file)
    is_ours = any(before.module(prefix, file) for prefix in prefixes(old))
    is_gone = before.lacks(origin, name) if origin else is_ours and not _exists(patch, file, place)
    if not (is_gone and home) or has_broken_use(patch, name):
        return False
    if origin == home and origin:
        scopes = before.ancestry(cls) if (cls := origin.as_class) else [(origin.file, origin.node)]
        if any(successors.is_renamed(*scope, name, leaf(new)) for scope in scopes):
            return True
    if origin is None and _is_imported(patch, place):
        return False
    return bool(found and successors.is_moved(origin, name, found, leaf(new)))


def _exists(patch: PatchEdits, file: SourceFile, module: str) -> bool:
    owner, _, name = module.rpartition(".")
    package = patch.interface.before.named(owner, file)
    return not (package and patch.interface.before.lacks(package, name))


def _is_imported(patch: PatchEdits, module: str) -> bool:
    """Whether some file still imports a module, by its absolute or its relative name."""
    names = (
        imported_module(file, node) if isinstance(node, ast.ImportFrom) else node.name
        for file in patch.interface.files_using({leaf(module)})
        for node in file.parents
        if isinstance(node, ast.ImportFrom | ast.alias)
    )
    return any(f".{name}".endswith(f".{module.removeprefix('src.')}") for name in names)
