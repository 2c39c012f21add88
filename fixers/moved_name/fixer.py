"""Replaces a name that Python or a dependency no longer has."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from fixers.drift.errors import LocatedError, errors_behind
from fixers.drift.matches import has_change_rule
from fixers.drift.patch import DriftPatch
from fixers.drift.template import CannotRewrite
from fixers.drift.uses import Use, leaf, shown, uses_in
from fixers.lab import Lab
from fixers.moved_name.rewrite import rewrite_uses
from fixers.moved_name.successors import NameInfo, Successor, ask, known, successors
from fixers.problem import Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.imports import is_used
from fixers.syntax.names import dotted
from fixers.syntax.words import title

_NAME = "moved-name"
_MOST_PAIRS = 4


class MovedName:
    """Replaces a name that Python or a dependency moved or removed, wherever the package uses it.

    The installed library says which names are gone. A successor comes from a tested rule, from the
    library's own message or an older release's warning, or from a search of the library for the
    same name. All but a rule make the pull request a draft, unless the message says that the object
    only moved. A file that supports older releases gets a fallback import. Uses behind a version
    check or in a test's assertions stay as they are.
    """

    name = _NAME
    kind = Kind.DRIFT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        for error in errors_behind(problem, source):
            if has_change_rule(error, source):
                if error.swallowed:
                    continue
                return
            with suppress(CannotRewrite):
                if proposal := _answer(DriftPatch(error, source, lab)):
                    yield proposal.model_copy(update={"fallback": error.swallowed})
                    if not error.swallowed:
                        return


def _answer(patch: DriftPatch) -> Proposal | None:
    suspects = _suspects(patch.error, patch.source)
    if not suspects:
        return None
    infos = ask(patch, (use.name for use in suspects))
    used = rewrite_uses(patch, successors(infos))
    if used and (proposal := patch.proposal(_NAME, *_describe(used))):
        return proposal
    for use in suspects:
        info = infos.get(use.name, NameInfo())
        if proposal := _fix_import(patch.fresh(), use, info):
            return proposal
    missing = [infos[use.name] for use in suspects if infos.get(use.name, NameInfo()).gone]
    if missing and not patch.error.swallowed and "." in str(missing[0].gone):
        said = missing[0].message.partition(" (/")[0]
        gone = missing[0].gone
        patch.lab.decline(f"`{gone}` is gone, and no plain successor was found: {said}")
    return None


def _suspects(error: LocatedError, source: Source) -> list[Use]:
    """The names on the failing line that the error mentions; for a module, what comes from it."""
    if not (error.is_lookup or error.is_warning):
        return []
    uses = error.uses(source)
    # A package's own name is in the message whichever of its members is missing.
    skipped = error.raised.type != "ModuleNotFoundError"
    named = [
        use
        for use in uses
        if error.is_at(use.file, use.node)
        and any(map(error.mentions, use.name.split(".")[skipped:] or [use.name]))
    ]
    imports = {use.node for use in named}
    imported = (use for use in uses if use.alias in imports and use.node not in imports)
    through = [use for use in imported if not dotted(use.file.parents[use.node])]
    # An unknown bare name is a typo in the repository, not drift.
    return [
        use for use in named + through if known(use.name) or not use.name.startswith("builtins.")
    ]


def _fix_import(patch: DriftPatch, use: Use, info: NameInfo) -> Proposal | None:
    """The two repairs that need no successor: import a submodule, or drop an unused import."""
    if not use.alias:
        return None
    imports, name = patch[use.file].imports, use.name
    if info.is_module and f"has no attribute '{leaf(name)}'" in patch.error.text:
        imports.load(use.alias, name)
        patch[use.file].required_imports.add(use.file.parents[use.alias])
        cause = f"`{name}` is a module, and nothing imports it any more as a side effect."
        return patch.proposal(_NAME, f"Import `{name}` before using it", cause, "Import it.")
    is_missing_import = "." in (info.gone or "") and use.node is use.alias
    if is_missing_import and _is_unused(patch.source, use, use.alias):
        imports.drop(use.alias)
        cause = f"The installed `{name.partition('.')[0]}` has no `{info.gone}`."
        summary = f"Drop the unused import of `{leaf(name)}`"
        return patch.proposal(_NAME, summary, cause, "Nothing uses it, so drop the import.")
    return None


def _is_unused(source: Source, use: Use, alias: ast.alias) -> bool:
    local = alias.asname or alias.name
    if use.file.name == "__init__.py" or "." in local or local == "*":
        return False
    others = (file for file in source.mentioning(local) if file is not use.file)
    return not is_used(use.file, local) and not any(
        isinstance(node, ast.alias | ast.Attribute)
        and local in (getattr(node, "name", None), getattr(node, "attr", None))
        and not any(other.node is node for other in uses_in(source, file))
        for file in others
        for node in file.parents
    )


def _describe(used: dict[str, Successor]) -> tuple[str, str, str]:
    """The title, the root cause and the fix."""
    pairs = [f"`{shown(old)}` with `{shown(new)}`" for old, (new, _) in used.items()]
    more = len(pairs) - _MOST_PAIRS
    fix = f"Replace {', '.join(pairs[:_MOST_PAIRS])}{f', and {more} more' if more > 0 else ''}."
    first = next(iter(used))
    summary = title(f"Replace {pairs[0]}", f"Replace the removed `{shown(first)}`")
    if len(used) > 1:
        summary = f"Replace names that `{first.rpartition('.')[0] or first}` no longer has"
    cause = " ".join(list(dict.fromkeys(rule.about for _, rule in used.values()))[:_MOST_PAIRS])
    return summary, cause, fix
