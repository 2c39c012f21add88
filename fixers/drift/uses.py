"""Finds where a repository names things of Python or of a library."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from fixers.source import Source, SourceFile
from fixers.syntax.names import bindings, bindings_at, dotted, imported_name, module_file

_MOST_HOPS = 4


@dataclass(frozen=True)
class Use:
    """An imported name, or an expression that starts at one. `a.b.c` holds three uses."""

    file: SourceFile
    node: ast.alias | ast.Name | ast.Attribute
    name: str
    """The full name, such as `numpy.float`."""
    alias: ast.alias | None
    """The import in this file that it came by."""


@lru_cache(maxsize=256)
def uses_in(source: Source, file: SourceFile) -> list[Use]:
    """A name that nothing binds has one use for each module that might have supplied it."""
    found = []
    for node in file.parents:
        if isinstance(node, ast.alias):
            plain = isinstance(file.parents[node], ast.Import)
            name = node.name if plain else imported_name(file, node)
            if not _is_own(source, file, node):
                found.append(Use(file, node, name, node))
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            spelt = dotted(node)
            origins = _origins(source, file, node, spelt.split("."), _MOST_HOPS) if spelt else ()
            found += [Use(file, node, name, alias) for name, alias in origins]
    return found


def _origins(
    source: Source, file: SourceFile, at: ast.AST, parts: list[str], hops: int
) -> Iterator[tuple[str, ast.alias | None]]:
    bound = bindings_at(file, at, parts[0])
    aliases = [node for node in bound if isinstance(node, ast.alias)]
    if aliases:
        # After `except ImportError: import yaml`, the name may mean either module.
        modules = [a for a in aliases[1:] if parts[1:] and type(file.parents[a]) is ast.Import]
        first: dict[str, ast.alias] = {}
        for alias in (aliases[0], *modules):
            first.setdefault(imported_name(file, alias), alias)
        names = {alias: [*name.split("."), *parts[1:]] for name, alias in first.items()}
    elif bound or not file.tree:
        return
    else:
        stars = [node for node in bindings(file.tree).get("*", ()) if isinstance(node, ast.alias)]
        if not stars or hasattr(builtins, parts[0]):
            yield ".".join(["builtins", *parts]), None
            return
        names = {star: [*imported_name(file, star).split(".")[:-1], *parts] for star in stars}
    for alias, name in names.items():
        if not _is_own(source, file, alias):
            yield ".".join(name), alias
        elif hops:
            yield from ((found, alias) for found in _re_exported(source, file, name, hops - 1))


def _re_exported(source: Source, file: SourceFile, parts: list[str], hops: int) -> Iterator[str]:
    """What one of the repository's own modules imported, where `parts` reaches through it."""
    for cut in range(len(parts) - 1, 0, -1):
        module = module_file(source, ".".join(parts[:cut]), file.path)
        if module and module.tree:
            # A re-exported name is fixed in the module that imports it from the library.
            if len(parts) - cut > 1:
                origins = _origins(source, module, module.tree, parts[cut:], hops)
                yield from (name for name, alias in origins if alias)
            return


def _is_own(source: Source, file: SourceFile, alias: ast.alias) -> bool:
    if getattr(file.parents[alias], "level", 0):
        return True
    root = imported_name(file, alias).partition(".")[0]
    module = module_file(source, root, file.path)
    if module is None or module.name == "__init__.py":
        return module is not None
    # A lone `examples/torch.py` hides the library only from its neighbours.
    return module.path.rpartition("/")[0] in ("", "src", file.path.rpartition("/")[0])


def prefixes(name: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`."""
    parts = name.split(".")
    return [".".join(parts[:cut]) for cut in range(len(parts), 0, -1)]


def leaf(name: str) -> str:
    return name.rpartition(".")[2]


def shown(name: str) -> str:
    return name.removeprefix("builtins.")
