"""Replaces a name that Python or a dependency no longer has."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from fixers.drift.patch import Patch
from fixers.drift.sites import is_a_change
from fixers.drift.symptoms import Symptom, symptoms
from fixers.drift.template import Unfit
from fixers.drift.uses import Use, leaf, shown, uses_in
from fixers.lab import Lab
from fixers.moved_name.rewrite import rewrite_uses
from fixers.moved_name.successors import Fact, Successor, ask, known, successors
from fixers.problem import Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.imports import is_used
from fixers.syntax.names import dotted

_NAME = "moved-name"
_MOST_PAIRS = 4


class MovedName:
    """Replaces a name that Python or a dependency moved or removed, wherever the package uses it.

    The installed library says which names are gone. A successor comes from a tested rule, from the
    library's own message, or from a search of the library for the same name; the last two make a
    draft, unless the message says that the object only moved. A file that shows support for older
    releases gets a fallback import. Uses behind a version check, and in a test's assertions, stay.
    """

    name = _NAME
    kind = Kind.DRIFT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        for symptom in symptoms(problem, source):
            if is_a_change(symptom, source):
                if symptom.swallowed:
                    continue
                return
            with suppress(Unfit):
                if proposal := _answer(Patch(symptom, source), lab):
                    yield proposal.model_copy(update={"fallback": symptom.swallowed})
                    if not symptom.swallowed:
                        return


def _answer(patch: Patch, lab: Lab) -> Proposal | None:
    suspects = _suspects(patch.symptom, patch.source)
    if not suspects:
        return None
    facts = ask(patch, lab, (use.name for use in suspects))
    used = rewrite_uses(patch, successors(facts))
    if used and (proposal := patch.proposal(_NAME, *_describe(used))):
        return proposal
    for use in suspects:
        fact = facts.get(use.name, Fact())
        if proposal := _mend_import(Patch(patch.symptom, patch.source), use, fact):
            return proposal
    missing = [facts[use.name] for use in suspects if facts.get(use.name, Fact()).gone]
    if missing and not patch.symptom.swallowed and "." in str(missing[0].gone):
        said = missing[0].message.partition(" (/")[0]
        lab.decline(f"`{missing[0].gone}` is gone, and no plain successor was found: {said}")
    return None


def _suspects(symptom: Symptom, source: Source) -> list[Use]:
    """The names on the failing line that the error speaks of; for a module, what comes from it."""
    if not (symptom.is_lookup or symptom.is_warning):
        return []
    uses = symptom.uses(source)
    # A package's own name is in the message whichever of its members is missing.
    skipped = symptom.raised.type != "ModuleNotFoundError"
    named = [
        use
        for use in uses
        if symptom.is_at(use.file, use.node)
        and any(map(symptom.mentions, use.name.split(".")[skipped:] or [use.name]))
    ]
    imports = {use.node for use in named}
    through = [
        use
        for use in uses
        if use.alias in imports
        and use.node not in imports
        and not dotted(use.file.parents[use.node])
    ]
    # An unknown bare name is a slip in the repository, not drift.
    return [
        use for use in named + through if known(use.name) or not use.name.startswith("builtins.")
    ]


def _mend_import(patch: Patch, use: Use, fact: Fact) -> Proposal | None:
    """The two cases that need no successor."""
    if not use.alias:
        return None
    imports, name = patch[use.file].imports, use.name
    if fact.is_module and f"has no attribute '{leaf(name)}'" in patch.symptom.text:
        imports.load(use.alias, name)
        patch[use.file].cures.add(use.file.parents[use.alias])
        cause = f"`{name}` is a module, and nothing imports it any more as a side effect."
        return patch.proposal(_NAME, f"Import `{name}` before using it", cause, "Import it.")
    if (
        "." in (fact.gone or "")
        and use.node is use.alias
        and _is_idle(patch.source, use, use.alias)
    ):
        imports.drop(use.alias)
        cause = f"The installed `{name.partition('.')[0]}` has no `{fact.gone}`."
        title = f"Drop the unused import of `{leaf(name)}`"
        return patch.proposal(_NAME, title, cause, "Nothing uses it, so drop the import.")
    return None


def _is_idle(source: Source, use: Use, alias: ast.alias) -> bool:
    local = alias.asname or alias.name
    if use.file.path.endswith("__init__.py") or "." in local or local == "*":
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
    titles = [f"Replace {pairs[0]}", f"Replace the removed `{shown(first)}`"]
    if len(used) > 1:
        titles = [f"Replace names that `{first.rpartition('.')[0] or first}` no longer has"]
    cause = " ".join(list(dict.fromkeys(rule.about for _, rule in used.values()))[:_MOST_PAIRS])
    return next((title for title in titles if len(title) <= 70), titles[-1]), cause, fix
