"""Keeps one file's imports in step with its rewrites.

A new import of the same library goes beside the old one, so a lazy or optional import stays so.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Sequence

from fixers.drift.template import CannotRewrite
from fixers.drift.uses import Use, leaf, prefixes
from fixers.proposal import Edit, Role
from fixers.source import SourceFile
from fixers.syntax.imports import Import, add_import, is_used, remove_import, spelling
from fixers.syntax.names import bindings_at, dotted

NewImport = tuple[str, str]
"""A full name, and the local name to give it. With no local name, a module to import."""


class Imports:
    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._header: set[str] = set()
        self._beside: dict[Import, list[NewImport]] = defaultdict(list)
        self._fallbacks: dict[NewImport, str] = {}
        self._lines: dict[Import, list[str]] = defaultdict(list)
        self._dropped: set[ast.alias] = set()
        self._released: set[ast.alias] = set()

    def spell(self, name: str, at: ast.AST, old: Use | None, modules: Sequence[str] = ()) -> str:
        """How to write a full name at `at` in place of `old`, importing what that takes."""
        root = name.partition(".")[0]
        if hasattr(builtins, root) or root == "builtins":
            name = name.removeprefix("builtins.")
            if not self._is_shadowed(name.partition(".")[0], at):
                return name
            root, name = "builtins", f"builtins.{name}"
        module = next((prefix for prefix in prefixes(name) if prefix in modules), root)
        if known := self._known(name, module, at, old):
            return known
        first = name.removeprefix(f"{module}.").partition(".")[0]
        is_taken = self._is_taken(root, at)
        was_bare = old and old.alias and isinstance(old.node, ast.Name)
        if old and old.alias and (is_taken or (was_bare and not self._is_bound(first))):
            local = self.bind(old.alias, f"{module}.{first}")
            return local + name.removeprefix(f"{module}.{first}")
        if is_taken:
            raise CannotRewrite
        if old and old.alias and old.name.startswith(f"{root}."):
            self._beside[self._statement(old.alias)].append((module, ""))
        else:
            self._header.add(module)
        return name

    def _known(self, name: str, module: str, at: ast.AST, old: Use | None) -> str | None:
        if old and (spelt := dotted(old.node)) and "." in spelt:
            owner, head = old.name.rpartition(".")[0], spelt.rpartition(".")[0]
            if name.startswith(f"{owner}.") and len(owner) >= len(module):
                return head + name.removeprefix(owner)
        spelt = spelling(self._file, at, name)
        if not spelt:
            return None
        aliases = bindings_at(self._file, at, spelt.partition(".")[0])
        bound = len(name.split(".")) - spelt.count(".")
        is_loaded = bound > module.count(".") or any(
            module in prefixes(alias.name) for alias in aliases if isinstance(alias, ast.alias)
        )
        return spelt if is_loaded else None

    def bind(self, beside: ast.alias, name: str, local: str = "", fallback: str = "") -> str:
        """Import `name`, or `fallback` where that fails, and return the local name."""
        if not local:
            is_free = not self._is_bound(leaf(name))
            local = leaf(name) if is_free else "_".join(name.split(".")[-2:])
        self._beside[self._statement(beside)].append((name, local))
        if fallback:
            self._fallbacks[name, local] = fallback
        return local

    def assign(self, beside: ast.alias, local: str, code: str) -> None:
        self._lines[self._statement(beside)].append(f"{local} = {code}")

    def load(self, beside: ast.alias, module: str) -> None:
        self._beside[self._statement(beside)].append((module, ""))

    def drop(self, alias: ast.alias) -> None:
        self._dropped.add(alias)

    def release(self, use: Use) -> None:
        """Drop the import that `use` came by, if nothing else turns out to need it."""
        head = (dotted(use.node) or "").partition(".")[0]
        for alias in bindings_at(self._file, use.node, head):
            if not isinstance(alias, ast.alias):
                continue
            if alias.asname or "." not in alias.name or alias.name in prefixes(use.name):
                self._released.add(alias)

    def edits(self, after: SourceFile, role_of: Callable[[Import], Role]) -> list[Edit]:
        """The changes to imports, given the file as the other edits leave it."""
        self._drop_orphans(after)
        statements = {*self._beside, *self._lines, *map(self._statement, self._dropped)}
        header = [edit for name in sorted(self._header) for edit in add_import(self._file, name)]
        return header + [self._restate(statement, role_of(statement)) for statement in statements]

    def _drop_orphans(self, after: SourceFile) -> None:
        added = {name for items in self._beside.values() for name, local in items if not local}
        whole = (dotted(node) for node, parent in after.parents.items() if not dotted(parent))
        chains = [prefixes(chain) for chain in set(whole) if chain]
        named = {name for chain in chains for name in chain}
        needed = {name for chain in chains if added.isdisjoint(chain) for name in chain}
        for alias in self._released:
            local, root = alias.asname or alias.name, alias.name.partition(".")[0]
            is_exported = local not in named and is_used(after, local)
            if is_exported or local in needed:
                continue
            self.drop(alias)
            # `import a.b` also binds `a`.
            is_alone = len(bindings_at(self._file, alias, root)) == 1 and not added
            if "." in local and root in needed and is_alone:
                self.load(alias, root)

    def _restate(self, statement: Import, role: Role) -> Edit:
        file, gone = self._file, [alias for alias in statement.names if alias in self._dropped]
        new = list(dict.fromkeys(self._beside[statement]))
        lines = _import_lines([item for item in new if item not in self._fallbacks], statement)
        if guarded := [item for item in new if item in self._fallbacks]:
            older = [(self._fallbacks[item], item[1]) for item in guarded]
            step = "\t" if "\n\t" in file.text else "    "
            lines += ["try:", *(step + line for line in _import_lines(guarded, statement))]
            lines += ["except ImportError:", *(step + s for s in _import_lines(older, statement))]
        lines += self._lines[statement]
        indent = file.indent(statement.lineno)
        if len(gone) < len(statement.names):
            lines.insert(0, _without(file.code(statement), gone))
        if not lines:
            return _remove(file, statement, role)
        if len(lines) > 1 and statement.col_offset != len(indent):
            raise CannotRewrite
        # A trailing comment stays on the statement's own line.
        start, end = file.span(statement)
        comment = file.text[end : file.offset((statement.end_lineno or 0) + 1)].rstrip("\n")
        if comment.lstrip().startswith("#") and lines[0] != "try:":
            lines[0], end = lines[0] + comment, end + len(comment)
        return file.edit(start, end, f"\n{indent}".join(lines), role)

    def _statement(self, alias: ast.alias) -> Import:
        statement = self._file.parents[alias]
        assert isinstance(statement, Import)
        return statement

    def _is_bound(self, name: str) -> bool:
        return hasattr(builtins, name) or any(
            name in (getattr(node, field, None) for field in ("id", "arg", "asname"))
            or (getattr(node, "name", None) == name and not isinstance(parent, ast.ClassDef))
            for node, parent in self._file.parents.items()
        )

    def _is_taken(self, root: str, at: ast.AST) -> bool:
        """Whether `root` means anything but the package of that name."""
        return any(
            not isinstance(node, ast.alias) or node.asname or node in self._from_imports()
            for node in bindings_at(self._file, at, root)
        )

    def _from_imports(self) -> set[ast.AST]:
        parents = self._file.parents
        return {node for node, parent in parents.items() if isinstance(parent, ast.ImportFrom)}

    def _is_shadowed(self, name: str, at: ast.AST) -> bool:
        return any(node not in self._dropped for node in bindings_at(self._file, at, name))


def _import_lines(items: Sequence[NewImport], like: Import) -> list[str]:
    lines = []
    by_module: dict[str, list[str]] = defaultdict(list)
    for name, local in items:
        module, _, last = name.rpartition(".")
        is_whole = isinstance(like, ast.Import) and any(a.asname == local for a in like.names)
        if local and module and not is_whole:
            by_module[module].append(last if local == last else f"{last} as {local}")
        else:
            lines.append(f"import {name}" if local in ("", name) else f"import {name} as {local}")
    return lines + [f"from {module} import {', '.join(n)}" for module, n in by_module.items()]


def _without(code: str, aliases: Sequence[ast.alias]) -> str:
    """An import statement's text without some of its names, in the layout that it had."""
    for alias in aliases:
        file = SourceFile("", f"{code}\n".encode())
        twins = (n for n in file.parents if isinstance(n, ast.alias) and n.name == alias.name)
        code = file.patched([remove_import(file, next(twins))]).decode().removesuffix("\n")
    return code


def _remove(file: SourceFile, statement: Import, role: Role) -> Edit:
    if len(statement.names) == 1:
        return remove_import(file, statement.names[0], role)
    if isinstance(file.parents[statement], ast.Module):
        return file.replace_lines(statement.lineno, statement.end_lineno or 0, "", role)
    return file.replace(statement, "pass", role)
