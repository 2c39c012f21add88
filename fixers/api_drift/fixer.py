"""Follows a change in how Python or a library must be called."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from fixers.api_drift.adjust import adjust
from fixers.api_drift.keywords import learnt_rule
from fixers.api_drift.substitute import substitute
from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.drift.sites import Site, as_value, has_failed, rules_for, sites_in, words
from fixers.drift.symptoms import Symptom, symptoms
from fixers.drift.template import Unfit
from fixers.lab import Lab
from fixers.problem import Problem
from fixers.proposal import REQUIRED, Kind, Proposal, Role
from fixers.source import Source
from fixers.syntax.names import bindings, qualified

_NAME = "api-drift"
_MOST_GUESSES = 4
_MOST_LOOKALIKES = 8


class ApiDrift:
    """Rewrites calls and syntax that a newer Python or library no longer accepts.

    It covers removed and newly required arguments, successors with other arguments or results,
    changed defaults, illegal syntax, and warnings turned into errors, even where the true error is
    swallowed or reworded. Rules come from data files, each tested on the real library; a renamed
    keyword is also learnt from the installed library's message or signature. Every use that is
    surely dead is mended. A rewrite that may differ in meaning, or loosens a safety default, is a
    draft, and the safest form is tried first.
    """

    name = _NAME
    kind = Kind.DRIFT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        offered = False
        for symptom in symptoms(problem, source):
            if offered and symptom.swallowed:
                return
            for rule in rules_for(symptom, source) or learnt_rule(symptom, source, lab):
                for proposal in _proposals(rule, symptom, source, lab):
                    yield proposal.model_copy(update={"fallback": offered or symptom.swallowed})
                    offered = True


def _proposals(rule: Change, symptom: Symptom, source: Source, lab: Lab) -> Iterator[Proposal]:
    found = False
    for patch in _patches(rule, symptom, source, lab):
        with suppress(Unfit):
            if proposal := patch.proposal(_NAME, rule.title, rule.about, f"{rule.title}."):
                found = True
                yield proposal
    if not found and not symptom.swallowed and not rule.rewrite:
        lab.decline(f"{rule.about} The use at `{symptom.place}` has a form that no rule rewrites.")


def _patches(rule: Change, symptom: Symptom, source: Source, lab: Lab) -> Iterator[Patch]:
    if rule.rewrite:
        patch = Patch(symptom, source)
        with suppress(Unfit):
            import_module(f"fixers.api_drift.rewrites.{rule.rewrite}").rewrite(patch, rule, lab)
            yield patch
        return
    files = Patch(symptom, source).files(*words(rule))
    sites = [site for file in files for site in sites_in(source, file, rule, symptom)]
    sure = {site.node for site in sites if _is_surely_dead(rule, site, source)}
    unsure = [site for site in sites if site.node not in sure and has_failed(rule, site, symptom)]
    unsure.sort(key=lambda site: abs(site.node.lineno - symptom.line))
    # A traceback gives the line alone, so each use on it is a guess at which one failed.
    guesses = [[site] for site in unsure[:_MOST_GUESSES]] + ([unsure] if len(unsure) > 1 else [])
    if any(has_failed(rule, site, symptom) for site in sites if site.node in sure):
        guesses.insert(0, [])
    for guess in guesses:
        chosen = [site for site in sites if site.node in sure or site in guess]
        patch = _rewritten(Patch(symptom, source), rule, chosen)
        others = [site for site in sites if site not in chosen]
        # Every list has an `append`: so many lookalikes would tell a reviewer nothing.
        if words(rule) and len(others) <= _MOST_LOOKALIKES:
            for site in others:
                patch.leave(site.file, site.node, "since no run showed it to fail")
        yield patch


def _rewritten(patch: Patch, rule: Change, sites: list[Site]) -> Patch:
    for site in sites:
        is_suspect = rule.fails_later and has_failed(rule, site, patch.symptom)
        if role := REQUIRED if is_suspect else patch.role(site.file, site.node):
            try:
                _apply(patch, rule, site, role)
            except Unfit:
                patch.leave(site.file, site.node, "in a form that the rule does not cover")
    return patch


def _apply(patch: Patch, rule: Change, site: Site, role: Role) -> None:
    if site.holes is None:
        raise Unfit
    if site.is_value:
        rule = rule.model_copy(update={"new": as_value(rule), "fields": {}})
    (substitute if rule.new or rule.fields else adjust)(patch, rule, site, site.holes, role)
    patch.follow(rule, site.file)


def _is_surely_dead(rule: Change, site: Site, source: Source) -> bool:
    if site.callee:
        return rule.everywhere is not False
    attribute = site.node.func if isinstance(site.node, ast.Call) else site.node
    if not rule.everywhere or not isinstance(attribute, ast.Attribute):
        return False
    return not qualified(site.file, attribute) and not _is_defined(attribute.attr, source)


def _is_defined(name: str, source: Source) -> bool:
    """Whether one of the repository's own objects may have an attribute of this name."""
    return any(
        (isinstance(node, ast.ClassDef) and name in bindings(node))
        or (isinstance(node, ast.Attribute) and node.attr == name and type(node.ctx) is ast.Store)
        for file in source.mentioning(f"def {name}", f"{name} =")
        for node in file.parents
    )
