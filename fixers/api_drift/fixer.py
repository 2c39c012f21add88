"""Follows a change in how Python or a library must be called."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from fixers.api_drift.adjust import adjust
from fixers.api_drift.keywords import learnt_rule
from fixers.api_drift.members import learnt_member_rule
from fixers.api_drift.substitute import substitute
from fixers.drift.errors import errors_behind
from fixers.drift.matches import RuleMatch, as_value, has_failed, matches_in, rules_for, words
from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.drift.template import CannotRewrite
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
    keyword or method is also learnt from the library's message, signature or docstring, or from an
    older release's warning. Every use that is sure to fail is rewritten. A rewrite that may differ
    in meaning, or loosens a safety default, makes the pull request a draft. The safest form is
    tried first.
    """

    name = _NAME
    kind = Kind.DRIFT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        offered = False
        for error in errors_behind(problem, source):
            if offered and error.swallowed:
                return
            rules = rules_for(error, source) or learnt_rule(error, source, lab)
            for rule in rules or learnt_member_rule(error, source, lab):
                for proposal in _proposals(DriftPatch(error, source, lab), rule):
                    yield proposal.model_copy(update={"fallback": offered or error.swallowed})
                    offered = True


def _proposals(empty: DriftPatch, rule: ChangeRule) -> Iterator[Proposal]:
    found = False
    for patch in _patches(empty, rule):
        with suppress(CannotRewrite):
            if proposal := patch.proposal(_NAME, rule.title, rule.about, f"{rule.title}."):
                found = True
                yield proposal
    if not found and not empty.error.swallowed and not rule.rewrite:
        place = empty.error.place
        empty.lab.decline(f"{rule.about} The use at `{place}` has a form that no rule rewrites.")


def _patches(empty: DriftPatch, rule: ChangeRule) -> Iterator[DriftPatch]:
    if rule.rewrite:
        patch = empty.fresh()
        with suppress(CannotRewrite):
            import_module(f"fixers.api_drift.rewrites.{rule.rewrite}").rewrite(patch, rule)
            yield patch
        return
    error, source, files = empty.error, empty.source, empty.files(*words(rule))
    matches = [match for file in files for match in matches_in(source, file, rule, error)]
    sure = {match.node for match in matches if _surely_fails(rule, match, source)}
    failed = [match for match in matches if has_failed(rule, match, error)]
    unsure = [match for match in failed if match.node not in sure]
    unsure.sort(key=lambda match: abs(match.node.lineno - error.line))
    # A traceback gives the line alone, so each use on it is a guess at which one failed.
    guesses = [[match] for match in unsure[:_MOST_GUESSES]] + ([unsure] if len(unsure) > 1 else [])
    if any(match.node in sure for match in failed):
        guesses.insert(0, [])
    for guess in guesses:
        chosen = [match for match in matches if match.node in sure or match in guess]
        patch = _rewritten(empty.fresh(), rule, chosen)
        others = [match for match in matches if match not in chosen]
        # Every list has an `append`: so many lookalikes would tell a reviewer nothing.
        if words(rule) and len(others) <= _MOST_LOOKALIKES:
            for match in others:
                patch.leave(match.file, match.node, "since no run showed it to fail")
        yield patch


def _rewritten(patch: DriftPatch, rule: ChangeRule, matches: list[RuleMatch]) -> DriftPatch:
    for match in matches:
        is_suspect = rule.fails_later and has_failed(rule, match, patch.error)
        if role := REQUIRED if is_suspect else patch.role(match.file, match.node):
            try:
                _apply(patch, rule, match, role)
            except CannotRewrite:
                patch.leave(match.file, match.node, "in a form that the rule does not cover")
    return patch


def _apply(patch: DriftPatch, rule: ChangeRule, match: RuleMatch, role: Role) -> None:
    if match.bound is None:
        raise CannotRewrite
    if match.is_value:
        rule = rule.model_copy(update={"new": as_value(rule), "fields": {}})
    (substitute if rule.new or rule.fields else adjust)(patch, rule, match, match.bound, role)
    patch.note_rule(rule, match.file)


def _surely_fails(rule: ChangeRule, match: RuleMatch, source: Source) -> bool:
    if match.callee:
        return rule.everywhere is not False
    attribute = match.node.func if isinstance(match.node, ast.Call) else match.node
    if not rule.everywhere or not isinstance(attribute, ast.Attribute):
        return False
    return not qualified(match.file, attribute) and not _is_defined(attribute.attr, source)


def _is_defined(name: str, source: Source) -> bool:
    """Whether one of the repository's own objects may have an attribute of this name."""
    return any(
        (isinstance(node, ast.ClassDef) and name in bindings(node))
        or (isinstance(node, ast.Attribute) and node.attr == name and type(node.ctx) is ast.Store)
        for file in source.mentioning(f"def {name}", f"{name} =")
        for node in file.parents
    )
