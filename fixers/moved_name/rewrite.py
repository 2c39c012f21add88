"""Rewrites every use of the missing names."""

import ast
from contextlib import suppress
from functools import partial

from fixers.drift.limits import supports_older
from fixers.drift.patch import DriftPatch
from fixers.drift.template import CannotRewrite, render
from fixers.drift.uses import Use, leaf, prefixes, shown, uses_in
from fixers.moved_name.successors import Successor, is_name
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.syntax.calls import rename
from fixers.syntax.names import dotted


def rewrite_uses(patch: DriftPatch, table: dict[str, Successor]) -> dict[str, Successor]:
    """Returns the part of `table` that was used, starting with the file that failed."""
    used = {}
    for file in patch.files_using(table) if table else ():
        has_failed = file is patch.error.file
        uses = patch.error.uses(patch.source) if has_failed else uses_in(patch.source, file)
        # A name that comes from a rewritten import needs no edit of its own.
        rebound = {use.node for use in uses if _rebinds(use) and _key(use, table)}
        failed = {use.alias for use in uses if patch.error.is_at(file, use.node)}
        patch[file].required_imports |= {
            file.parents[alias] for alias in rebound if alias in failed
        }
        done: set[ast.AST] = set()
        for use in uses:
            old = _key(use, table)
            if not old or (use.alias in rebound) != (use.node in rebound):
                continue
            if not done.isdisjoint([use.node, *file.ancestors(use.node)]):
                continue
            with suppress(CannotRewrite):
                if role := patch.role(file, use.node):
                    _rewrite(patch, use, old, table[old], role)
                    used[old] = table[old]
                    done.add(use.node)
    return used


def _key(use: Use, table: dict[str, Successor]) -> str | None:
    names = prefixes(use.name) if _rebinds(use) else [use.name]
    return next((name for name in names if name in table), None)


def _rebinds(use: Use) -> bool:
    """False for `import a.b`, whose uses spell the whole name out, and for those uses."""
    return isinstance(use.node, ast.alias) and bool(use.node.asname or "." not in use.node.name)


def _rewrite(patch: DriftPatch, use: Use, old: str, successor: Successor, role: Role) -> None:
    new, rule = successor.new + use.name.removeprefix(old), successor.rule
    edits, modules = patch[use.file], (rule.to, *rule.imports)
    can_import = is_name(new) and not new.startswith("builtins.")
    shows_older = supports_older(patch.source, use.file, rule.needs)
    keeps_older = can_import and use.alias is not None and shows_older
    if isinstance(use.node, ast.alias):
        if not _rebinds(use):
            return
        _rebind(patch, use, use.node, new, use.name if keeps_older else "", modules)
    else:
        if role == REQUIRED and not any(map(patch.error.mentions, old.split(".")[1:])):
            role = OPTIONAL
        if keeps_older and use.alias:
            edits.imports.release(use)
            code = edits.imports.bind(use.alias, new, fallback=old)
        else:
            code = edits.render(new, {}, use.node, use, modules)
        if code.rpartition(".")[0] == dotted(getattr(use.node, "value", None)) and is_name(code):
            edits.add(rename(use.file, use.node, leaf(code), role))
        else:
            edits.replace_expression(use.node, code, role)
    patch.note_rule(rule, use.file, keeps_older)


def _rebind(
    patch: DriftPatch, use: Use, alias: ast.alias, new: str, fallback: str, modules: tuple[str, ...]
) -> None:
    """Give the same local name its successor, so that no use or re-export has to change."""
    imports, local = patch[use.file].imports, alias.asname or alias.name
    imports.drop(alias)
    if local == "*" or (is_name(new) and not new.startswith("builtins.")):
        imports.bind(alias, new, local, fallback)
    elif local != shown(new):
        spell = partial(imports.spell, at=alias, old=None, modules=modules)
        imports.assign(alias, local, render(new, {}, use.file.code, spell, '"'))
