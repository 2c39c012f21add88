"""Adds, removes and rewrites imports in a file's own style."""

import ast
import sys
from itertools import takewhile

from fixers.proposal import OPTIONAL, REQUIRED, Edit, Role
from fixers.source import Source, SourceFile
from fixers.syntax.commas import append_item, remove_item
from fixers.syntax.names import (
    bindings,
    bindings_at,
    find,
    imported_name,
    module_file,
    module_name,
    qualified,
    resolve_at,
)

Import = ast.Import | ast.ImportFrom


def spelling(file: SourceFile, at: ast.AST, name: str) -> str | None:
    """How the imports seen from `at` spell a dotted name: `np.float64` for `numpy.float64`."""
    found = []
    for scope in (at, *file.ancestors(at)):
        for local in bindings(scope):
            for alias in bindings_at(file, at, local)[-1:]:
                target = imported_name(file, alias) if isinstance(alias, ast.alias) else None
                if target and f"{name}.".startswith(f"{target}."):
                    found.append(local + name.removeprefix(target))
    return min(found, key=len, default=None)


def _module(statement: Import) -> str:
    if isinstance(statement, ast.Import):
        return statement.names[0].name
    return "." * statement.level + (statement.module or "")


def _order(module: str, is_from: bool) -> tuple[int, bool, str]:
    """Where sorted imports have it: by section, then plain imports, then by name."""
    top = module.partition(".")[0]
    section = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return section, is_from, module.lower()


def _header(file: SourceFile) -> tuple[list[Import], int]:
    """The leading imports, and the line before which a first import would go."""
    body = file.tree.body if file.tree else []
    documented = bool(file.tree and ast.get_docstring(file.tree) is not None)
    imports: list[Import] = []
    for statement in body[documented:]:
        if isinstance(statement, Import):
            imports.append(statement)
        elif imports or not isinstance(statement, ast.Assign):
            break
    if documented:
        return imports, (body[0].end_lineno or 0) + 1
    code = (n for n, line in enumerate(file.lines, 1) if not line.startswith("#"))
    return imports, next(code, len(file.lines) + 1)


def add_import(
    file: SourceFile, module: str, name: str | None = None, role: Role = OPTIONAL
) -> list[Edit]:
    """The edits, if any are needed, for `import module` or `from module import name`."""
    imports, first_line = _header(file)
    for statement in imports:
        plain = [alias.name for alias in statement.names if not alias.asname]
        if isinstance(statement, ast.Import):
            if not name and module in plain:
                return []
        elif name and _module(statement) == module and "*" not in plain:
            return [] if name in plain else [_add_name(file, statement, name, role)]
    line = f"from {module} import {name}\n" if name else f"import {module}\n"
    if not imports:
        above = "\n" if first_line > 1 else ""
        below = "\n" if "".join(file.lines[first_line - 1 : first_line]).strip() else ""
        return [file.replace_lines(first_line, first_line - 1, above + line + below, role)]
    return [_insert_sorted(file, imports, line, _order(module, bool(name)), role)]


def _insert_sorted(
    file: SourceFile, imports: list[Import], line: str, order: tuple[int, bool, str], role: Role
) -> Edit:
    orders = {node: _order(_module(node), isinstance(node, ast.ImportFrom)) for node in imports}
    section = [node for node in imports if orders[node][0] == order[0]]
    gap = "" if section else "\n"
    earlier = [node for node in section or imports if orders[node] <= order]
    if earlier:
        last = earlier[-1].end_lineno or 0
        ending = "" if file.lines[last - 1].endswith("\n") else "\n"
        return file.replace_lines(last + 1, last, ending + gap + line, role)
    first = (section or imports)[0].lineno
    return file.replace_lines(first, first - 1, line + gap, role)


def _add_name(file: SourceFile, statement: ast.ImportFrom, name: str, role: Role) -> Edit:
    def order(text: str) -> tuple[bool, bool, str]:
        return not text.isupper(), text[0].islower(), text.lower()

    later = next((alias for alias in statement.names if order(alias.name) > order(name)), None)
    if later is None:
        return append_item(file, statement.names, file.span(statement.names[0])[0], name, role)
    indent, start = file.indent(later.lineno), file.span(later)[0]
    alone = file.lines[later.lineno - 1].partition("#")[0].strip(" \t\n,") == file.code(later)
    return file.edit(start, start, f"{name},\n{indent}" if alone else f"{name}, ", role)


def remove_import(file: SourceFile, alias: ast.alias, role: Role = OPTIONAL) -> Edit:
    """Remove one imported name, and its statement if that names nothing else."""
    statement = file.parents[alias]
    assert isinstance(statement, Import)
    if len(statement.names) > 1:
        return remove_item(file, statement.names, file.span(statement.names[0])[0], alias, role)
    parent = file.parents[statement]
    blocks = (getattr(parent, field, None) for field in ("body", "orelse", "finalbody"))
    is_whole_block = not isinstance(parent, ast.Module) and [statement] in blocks
    if is_whole_block or not file.stands_alone(statement):
        return file.replace(statement, "pass", role)
    return file.replace_lines(statement.lineno, statement.end_lineno or 0, "", role)


def rewrite_import(
    file: SourceFile,
    alias: ast.alias,
    module: str,
    name: str | None,
    role: Role = REQUIRED,
    local: str | None = None,
) -> list[Edit]:
    """Bind `local`, by default the same name, by `from module import name` or `import module`."""
    statement = file.parents[alias]
    assert isinstance(statement, Import)
    local, new = local or alias.asname or alias.name, name or module
    clause = new if new == local or "." in local else f"{new} as {local}"
    if name and isinstance(statement, ast.ImportFrom) and _module(statement) == module:
        return [file.replace(alias, clause, role)]
    line = f"from {module} import {clause}" if name else f"import {clause}"
    if len(statement.names) == 1:
        return [file.replace(statement, line, role)]
    start, indent = file.span(statement)[0], file.indent(statement.lineno)
    separator = f"\n{indent}" if statement.col_offset == len(indent) else "; "
    return [file.edit(start, start, line + separator, role), remove_import(file, alias, role)]


def is_used(file: SourceFile, name: str) -> bool:
    """Whether a file reads a name, or exports it or annotates with it in a string."""
    return any(
        (isinstance(node, ast.Name) and node.id == name)
        or (isinstance(node, ast.Constant) and node.value == name)
        for node in file.parents
    )


def reference(
    source: Source, file: SourceFile, at: ast.AST, module: str, name: str
) -> tuple[str, list[Edit]] | None:
    """How to write `module`'s `name` at a node, with any import needed; None if that is taken."""
    head = name.partition(".")[0]
    home = module_file(source, module, file.path)
    if module == "builtins" or home is file:
        return name, []
    if spelt := spelling(file, at, f"{module}.{name}"):
        return spelt, []
    if bindings_at(file, at, head):
        meant = resolve_at(source, file, at, head)
        return (name, []) if meant and meant == find(source, f"{module}.{head}") else None
    return name, add_import(file, module_spelling(source, file, home) if home else module, head)


def module_spelling(source: Source, file: SourceFile, module: SourceFile) -> str:
    """A module's name for a `from` import: relative, where the file's own imports are."""
    target, own = (module_name(source, f.path).split(".") for f in (module, file))
    package = own if file.name == "__init__.py" else own[:-1]
    shared = len(
        list(takewhile(lambda pair: pair[0] == pair[1], zip(package, target, strict=False)))
    )
    if shared and any(isinstance(node, ast.ImportFrom) and node.level for node in file.parents):
        return "." * (len(package) - shared + 1) + ".".join(target[shared:])
    return ".".join(target)


def is_exported(source: Source, file: SourceFile, name: str) -> bool:
    """Whether other code may reach the name through this module."""
    *_, module = file.path.removesuffix(".py").split("/")
    if module == "__init__" or any(
        isinstance(n, ast.Constant) and n.value == name for n in file.parents
    ):
        return True
    for other in source.mentioning(name):
        imports = (node for node in other.parents if isinstance(node, ast.ImportFrom))
        taken = any(
            (n.module or "").rpartition(".")[2] == module
            and {name, "*"} & {a.name for a in n.names}
            for n in imports
        )
        reads = (n for n in other.parents if isinstance(n, ast.Attribute) and n.attr == name)
        spelt = (other.text, *(qualified(other, node) or "" for node in reads))
        if other.path != file.path and (taken or any(f"{module}.{name}" in s for s in spelt)):
            return True
    return False
