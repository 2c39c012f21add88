"""Follows a module that was renamed or moved."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import defines
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.imports import module_spelling, rewrite_import
from fixers.syntax.names import dotted, imported_module, imported_name, module_name

_MISSING = re.compile(
    r"No module named '([\w.]+)'|cannot import name '(\w+)' from '([\w.]+)'"
    r"|module '([\w.]+)' has no attribute '(\w+)'"
)
_ALIKE = 0.7
_MOST_COMMITS = 25


def proposals(context: FailureContext) -> Iterator[Proposal]:
    found = _MISSING.match(context.failure.cause.message)
    if not found:
        return
    old = found[1] or (f"{found[3]}.{found[2]}" if found[2] else f"{found[4]}.{found[5]}")
    home = _by_history(context, old) or (_by_contents(context, old) if found[1] else None)
    if home is None:
        return
    new = module_name(context.source, home.path)
    files = context.source.mentioning(old.rpartition(".")[2])
    yield from proposal(
        f"Follow the move of `{old}` to `{new}`",
        f"The module `{old}` is now `{new}`, and some code still uses the old name.",
        f"Use `{new}` there.",
        [edit for file in files for edit in _uses(context, file, old, home)],
    )


def _is_module(name: str, old: str) -> bool:
    """A relative import is named from the repository's root, which may lie above the package."""
    return name == old or name.endswith(f".{old}")


def _by_history(context: FailureContext, old: str) -> SourceFile | None:
    """The file that the culprit added when it deleted the module's file."""
    culprit, lab = context.lab.culprit(), context.lab
    if not culprit or not culprit.commit.parent:
        return None
    parent, stem = culprit.commit.parent, old.replace(".", "/")
    roots = {path[: path.find(stem.partition("/")[0])] for path in culprit.paths} | {""}
    gone = (path for root in roots if (path := f"{root}{stem}.py") not in context.source)
    text = next(filter(None, (lab.text_at(parent, path) for path in gone)), None)
    if text is None:
        return None
    present = (context.source[path] for path in culprit.paths if path in context.source)
    added = (file for file in present if lab.text_at(parent, file.path) is None)
    tokens = text.split()
    alike = [f for f in added if SequenceMatcher(None, tokens, f.text.split()).ratio() >= _ALIKE]
    return alike[0] if len(alike) == 1 else None


def _by_contents(context: FailureContext, old: str) -> SourceFile | None:
    """The one module of the same package that defines all that the failing import asks for."""
    package = old.partition(".")[0]
    if package == old or not any(package in path.split("/") for path in context.source.paths):
        return None
    statement = next((n for _, n in context.nodes if isinstance(n, ast.ImportFrom)), None)
    names = [alias.name for alias in statement.names] if statement else []
    files = (file for file in context.product(*names) if package in file.path.split("/"))
    homes = [file for file in files if file.tree and all(defines(file, name) for name in names)]
    if len(homes) != 1:
        return None
    # Unless the module once existed, the import may be ahead of a move that has yet to land.
    home, stem = homes[0], old.replace(".", "/")
    root = home.path[: home.path.find(package)]
    commits = context.lab.history(home.path, 1, len(home.lines))[-_MOST_COMMITS:]
    paths = (f"{root}{stem}.py", f"{root}{stem}/__init__.py")
    existed = any(context.version(commit.parent, path) for commit in commits for path in paths)
    return home if existed or context.may_guess else None


def _uses(context: FailureContext, file: SourceFile, old: str, home: SourceFile) -> Iterator[Edit]:
    new = module_name(context.source, home.path)
    for node in file.parents:
        if isinstance(node, ast.ImportFrom) and _is_module(imported_module(file, node), old):
            written = re.compile(r"from\s*(\S+)").match(file.text, file.span(node)[0])
            if written and not expects_error(file, node):
                spelt = module_spelling(context.source, file, home)
                yield file.edit(*written.span(1), spelt, context.role(file, node))
        elif isinstance(node, ast.alias) and node.name == old and not node.asname and "." in old:
            yield file.replace(node, new, context.role(file, node))
        elif isinstance(node, ast.alias) and _is_module(imported_name(file, node), old):
            package, dot, name = module_spelling(context.source, file, home).rpartition(".")
            package += dot * (not package.strip("."))
            yield from rewrite_import(
                file, node, package or name, name if package else None, context.role(file, node)
            )
        elif isinstance(node, ast.Attribute) and dotted(node) == old:
            yield file.replace(node, new, OPTIONAL)
    for target in targets(context.source, file, old.rpartition(".")[2]):
        if target.prefix == old[: old.rfind(".") + 1] and target.prefix:
            yield target.edit(new, context.role(file, target.node), "")
