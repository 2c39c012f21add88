"""Rewrites every use of the missing names."""

import ast
from contextlib import suppress

from fixers.drift.limits import supports_older
from fixers.drift.patch import Patch
from fixers.drift.template import Unfit, render
from fixers.drift.uses import Use, leaf, prefixes, shown, uses_in
from fixers.moved_name.successors import Successor, is_name
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.syntax.calls import rename
from fixers.syntax.names import dotted


def rewrite_uses(patch: Patch, table: dict[str, Successor]) -> dict[str, Successor]:
    """Returns the part of `table` that was used, starting with the file that failed."""
    used = {}
    for file in patch.files_using(table) if table else ():
        has_failed = file is patch.symptom.file
        uses = patch.symptom.uses(patch.source) if has_failed else uses_in(patch.source, file)
        # What comes by an import of a missing name is mended by mending that import.
        mended = {use.node for use in uses if _rebinds(use) and _key(use, table)}
        failed = {use.alias for use in uses if patch.symptom.is_at(file, use.node)}
        patch[file].cures |= {file.parents[alias] for alias in mended if alias in failed}
        done: set[ast.AST] = set()
        for use in uses:
            old = _key(use, table)
            if not old or (use.alias in mended) != (use.node in mended):
                continue
            if not done.isdisjoint([use.node, *file.ancestors(use.node)]):
                continue
            with suppress(Unfit):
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


def _rewrite(patch: Patch, use: Use, old: str, successor: Successor, role: Role) -> None:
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
        if role == REQUIRED and not any(map(patch.symptom.mentions, old.split(".")[1:])):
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
    patch.follow(rule, use.file, keeps_older)


def _rebind(
    patch: Patch, use: Use, alias: ast.alias, new: str, fallback: str, modules: tuple[str, ...]
) -> None:
    """Give the same local name its successor, so that no use or re-export has to change."""
    imports, local = patch[use.file].imports, alias.asname or alias.name
    imports.drop(alias)
    if local == "*" or (is_name(new) and not new.startswith("builtins.")):
        imports.bind(alias, new, local, fallback)
    elif local != shown(new):
        code = render(
            new,
            {},
            use.file.code,
            lambda name: imports.spell(name, alias, None, modules),
            '"',
        )
        imports.assign(alias, local, code)
