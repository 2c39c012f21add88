"""A use of a name, anywhere in the repository, that no longer works with the patch."""

import ast
import builtins
import re
from collections.abc import Iterator

from fixers.analysis.references.faults import faults_at, is_guarded, name_used, patch_target
from fixers.parsing import unbound_globals
from fixers.source import SourceFile
from fixers.syntax.history import declared
from fixers.syntax.names import bindings, bindings_at, imported_module, qualified
from workers.verify.context import StaticContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding
from workers.verify.interface import Interface, interface_of, is_illustration, touched

_MAKES_GLOBALS = re.compile(r"import \*|\b(globals|locals|vars|exec)\(|builtins|sys\.modules")
_OF_BUILT_IN_TYPES = {name for kind in (bytes, dict, float, list, set, str) for name in dir(kind)}

Use = tuple[ast.AST, str, bool]
"""A node, what is wrong with it, and whether that is certain."""


def check(context: StaticContext) -> Iterator[Finding]:
    interface = interface_of(context.diff)
    changed = {file.path: file for file in context.diff.parsed if file.state != "deleted"}
    users = {f.path: f for f in interface.files_using(interface.removed | interface.new_signatures)}
    for path, file in (users | {path: one.new for path, one in changed.items()}).items():
        uses = [*_broken(interface, file, changed.get(path)), *_of_removed_modules(interface, file)]
        uses += _undefined(changed[path]) if path in changed else ()
        uses = [
            use for use in uses or _of_vanished(interface, file) if not is_guarded(file, use[0])
        ]
        for node, text, is_certain in {use[1]: use for use in uses[::-1]}.values():
            yield Finding(
                check="unresolved",
                level="blocks" if is_certain and not is_illustration(path) else "doubt",
                path=path,
                line=getattr(node, "lineno", None),
                text=text,
            )


def _broken(interface: Interface, file: SourceFile, diff: FileDiff | None) -> Iterator[Use]:
    altered = interface.removed | interface.new_signatures
    aliases = (node for node in file.parents if isinstance(node, ast.alias)) if altered else ()
    names = altered | {alias.asname for alias in aliases if alias.name in altered and alias.asname}
    nodes = [node for node in file.parents if name_used(node) in names] if names else []
    nodes += _newly_spelt(diff) if diff else []
    faults = [(node, fault) for node in nodes for fault in faults_at(interface.after, file, node)]
    if not faults:
        return
    # A fault may have come along with code from another of the patch's files.
    olds = {interface.old_file(file), *(one.old for one in interface.diff.parsed if diff)}
    wanted = {fault.name for _, fault in faults}
    known = {
        fault.text
        for old in olds
        for node in old.parents
        if name_used(node) in wanted
        for fault in faults_at(interface.before, old, node)
    }
    for node, fault in faults:
        if fault.text not in known:
            yield node, fault.text, fault.is_certain or fault.name in names


def _newly_spelt(file: FileDiff) -> list[ast.AST]:
    """The uses on changed lines whose name or arguments are new."""

    def spelling(side: SourceFile, node: ast.AST) -> object:
        if isinstance(node, ast.Call) and not patch_target(node):
            return ast.dump(node.func), len(node.args), tuple(item.arg for item in node.keywords)
        return ast.dump(node), getattr(side.parents[node], "module", None)

    known = {spelling(file.old, node) for node in touched(file, file.old) if name_used(node)}
    uses = (node for node in touched(file, file.new) if name_used(node))
    return [node for node in uses if spelling(file.new, node) not in known]


def _of_removed_modules(interface: Interface, file: SourceFile) -> Iterator[Use]:
    for node in file.parents if interface.removed_modules else ():
        match node:
            case ast.Import(aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom():
                names = [imported_module(file, node)]
            case ast.Call() if text := patch_target(node):
                names = [str(text.value).rpartition(".")[0]]
            case _:
                continue
        for name in names:
            old = interface.before.module(name, file)
            if old and not interface.after.module(name, file):
                stem = old.file.path.removesuffix(".py").removesuffix("/__init__")
                if not any(
                    p.startswith((f"{stem}.", f"{stem}/")) for p in interface.diff.after.paths
                ):
                    # A lone module may have given way to a library of its name.
                    is_own = "." in name or old.file.path.count("/") < 2
                    yield node, f"`{old.file.path}` is gone, and this needs it.", is_own


def _of_vanished(interface: Interface, file: SourceFile) -> Iterator[Use]:
    """Uses of a removed attribute on objects of unknown class, if nothing else defines it."""
    for node in file.parents if interface.removed else ():
        if not isinstance(node, ast.Attribute) or node.attr not in interface.removed:
            continue
        if node.attr in _OF_BUILT_IN_TYPES or node.attr.startswith("__") or qualified(file, node):
            continue
        if isinstance(node.ctx, ast.Load) and not any(
            _may_define(other, node.attr) for other in interface.files_using({node.attr})
        ):
            yield node, f"This uses `{node.attr}`, which the repository no longer defines.", False


def _may_define(file: SourceFile, name: str) -> bool:
    return any(
        (isinstance(node, ast.Module | ast.ClassDef) and name in declared(node))
        or (isinstance(node, ast.keyword) and node.arg == name)
        or (isinstance(node, ast.Constant) and node.value == name)
        for node in (file.tree, *file.parents)
    )


def _undefined(file: FileDiff) -> Iterator[Use]:
    new = file.new
    if new.tree is None or file.old.tree is None:
        return
    lost = {name for node in touched(file, file.old) for name in _bound_by(node)}
    suspects = {*touched(file, new), *(n for n in new.parents if getattr(n, "id", None) in lost)}
    unbound = [
        node
        for node in suspects
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        if not (hasattr(builtins, node.id) or bindings_at(new, node, node.id))
    ]
    if unbound and "*" not in bindings(new.tree):
        names = unbound_globals(new.text) - unbound_globals(file.old.text)
        for node in sorted(unbound, key=lambda node: node.lineno):
            if node.id in names and not node.id.startswith("__"):
                # gettext and Windows add these to the builtins.
                was_bound = node.id in lost or node.id not in ("_", "WindowsError")
                is_certain = was_bound and not _MAKES_GLOBALS.search(new.text)
                yield node, f"`{node.id}` is not defined.", is_certain


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.alias(name, asname):
            return [asname or name.partition(".")[0]]
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return [name]
    own = getattr(node, "name", None)
    return [own] if isinstance(own, str) else []
