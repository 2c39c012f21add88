"""Matches a `ChangeRule` to an error, and to the expressions that it would rewrite."""

import ast
import re
from dataclasses import dataclass

from fixers.drift.errors import LocatedError
from fixers.drift.rules import ChangeRule, changes
from fixers.drift.template import BoundArgs
from fixers.drift.uses import Use, leaf, prefixes, uses_in
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.calls import keyword, parameters
from fixers.syntax.parentheses import parse


@dataclass(frozen=True)
class RuleMatch:
    """An expression that a rule applies to."""

    file: SourceFile
    node: ast.expr
    bound: BoundArgs | None
    """None where the arguments do not fit the rule's signature."""
    callee: Use | None = None
    """None where only a run can tell what is called."""

    @property
    def is_value(self) -> bool:
        """Whether the function is passed on, as to `partial`, and not called here."""
        return self.callee is not None and self.callee.node is self.node


def words(rule: ChangeRule) -> list[str]:
    """A file that the rule applies to holds one of these."""
    nodes = ast.walk(parse(rule.pattern)) if rule.pattern else ()
    return [*map(leaf, rule.calls), *(n.attr for n in nodes if isinstance(n, ast.Attribute))]


def _fits_error(error: LocatedError, rule: ChangeRule) -> bool:
    if rule.error:
        return bool(re.search(rule.error, error.text))
    if rule.rename or rule.drop:
        is_refusal = error.raised.type in ("TypeError", "ValueError") or error.is_warning
        return is_refusal and any(map(error.mentions, [*rule.rename, *rule.drop]))
    if error.raised.type == "ModuleNotFoundError":
        return any(f"'{p}'" in error.text for name in rule.calls for p in prefixes(name))
    return (error.is_lookup or error.is_warning) and any(map(error.mentions, words(rule)))


def rules_for(error: LocatedError, source: Source) -> list[ChangeRule]:
    """The rules that answer an error, safest first."""

    def is_on_the_line(rule: ChangeRule) -> bool:
        matches = matches_in(source, error.file, rule, error)
        return any(has_failed(rule, match, error) for match in matches)

    fitting = (r for r in changes() if _fits_error(error, r) and not _is_ruled_out(r, source))
    return [rule for rule in fitting if rule.rewrite or is_on_the_line(rule)]


def _is_ruled_out(rule: ChangeRule, source: Source) -> bool:
    files = source.mentioning(*(name.partition(".")[0] for name in rule.calls))
    return rule.unless is not None and any(re.search(rule.unless, file.text) for file in files)


def has_change_rule(error: LocatedError, source: Source) -> bool:
    """Whether an error is `api-drift`'s to answer, and so not `moved-name`'s."""
    return any(rule.calls or rule.pattern for rule in rules_for(error, source))


def has_failed(rule: ChangeRule, match: RuleMatch, error: LocatedError) -> bool:
    """Whether the error is at the match, or at the import of what it calls."""
    if rule.fails_later:
        return match.file is error.file
    alias = match.callee.alias if match.callee else None
    return error.is_at(match.file, match.node) or bool(alias and error.is_at(match.file, alias))


def matches_in(
    source: Source, file: SourceFile, rule: ChangeRule, error: LocatedError
) -> list[RuleMatch]:
    """The uses in a file, inner ones first."""
    if rule.pattern:
        pattern = parse(rule.pattern)
        nodes = (n for n in file.parents if isinstance(n, ast.expr) and type(n) is type(pattern))
        matches = [
            RuleMatch(file, n, bound) for n in nodes if (bound := _unify(pattern, n)) is not None
        ]
    else:
        callees = {use.node: use for use in uses_in(source, file) if use.name in rule.calls}
        modules = {use.node for use in uses_in(source, file) if use.alias}
        matches = []
        for call in (node for node in file.parents if isinstance(node, ast.Call)):
            func = call.func
            if isinstance(func, ast.Name | ast.Attribute) and func in callees:
                matches.append(RuleMatch(file, call, _bind(rule.signature, call), callees[func]))
            elif isinstance(func, ast.Attribute) and f".{func.attr}" in rule.calls:
                if func.value not in modules:
                    matches.append(RuleMatch(file, call, _bind(rule.signature, call, func.value)))
            elif error.is_at(file, call) and _is_called_indirectly(rule, call, error):
                matches.append(RuleMatch(file, call, _bind(rule.signature, call)))
        if as_value(rule):
            matches += [
                RuleMatch(file, node, {}, use)
                for node, use in callees.items()
                if isinstance(node, ast.expr) and _is_passed_on(file, node)
            ]
    return [match for match in reversed(matches) if _is_wanted(rule, match)]


def as_value(rule: ChangeRule) -> str | None:
    """What stands for a removed function where it is passed on, if one expression can."""
    adjusts = rule.rename or rule.drop or rule.add or rule.wrap or rule.by_keyword
    if rule.error or rule.when or rule.assign or adjusts or "..." in rule.signature:
        return None
    return f"lambda {rule.signature}: {rule.new}" if rule.new else rule.to


def _is_passed_on(file: SourceFile, node: ast.expr) -> bool:
    parent = file.parents[node]
    return not isinstance(parent, ast.Attribute) and getattr(parent, "func", None) is not node


def _is_called_indirectly(rule: ChangeRule, call: ast.Call, error: LocatedError) -> bool:
    """As in `self.factory(old=1)`, where the error names both the function and the keyword."""
    passed = any(keyword(call, name) for name in (*rule.rename, *rule.drop))
    return passed and not rule.to and any(map(error.mentions, words(rule)))


def _is_wanted(rule: ChangeRule, match: RuleMatch) -> bool:
    def text(name: str) -> str:
        given = (match.bound or {}).get(name)
        if (
            given is None
            and isinstance(match.node, ast.Call)
            and (item := keyword(match.node, name))
        ):
            given = [item.value]
        return ", ".join(map(unparse, given or ()))

    changed = [*rule.rename, *rule.drop, *rule.wrap]
    if changed and not (rule.to or any(map(text, changed))):
        return False
    if rule.by_keyword and isinstance(match.node, ast.Call):
        given = [node for name in rule.by_keyword for node in (match.bound or {}).get(name, ())]
        if not any(node in match.node.args for node in given):
            return False
    if any(map(text, rule.add)):
        return False
    return all(re.fullmatch(wanted, text(name), re.DOTALL) for name, wanted in rule.when.items())


def _bind(signature: str, call: ast.Call, receiver: ast.expr | None = None) -> BoundArgs | None:
    """The argument for each parameter, as Python would assign them."""
    function = parse(f"lambda {signature}: 0")
    assert isinstance(function, ast.Lambda)
    defaults, spec = parameters(function), function.args
    given = [receiver, *call.args] if receiver else call.args
    names = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    if any(isinstance(item, ast.Starred) for item in given[: len(names)]):
        return None
    bound: dict[str, list[ast.expr | ast.keyword]] = {
        name: [item] for name, item in zip(names, given, strict=False)
    }
    bound |= {item.arg: [item.value] for item in call.keywords if item.arg in defaults and item.arg}
    others = [item for item in call.keywords if item.arg not in defaults]
    for rest, items in ((spec.vararg, given[len(names) :]), (spec.kwarg, others)):
        if rest:
            bound[rest.arg] = list(items)
        elif items:
            return None
    for name, default in defaults.items():
        if name not in bound:
            if default is None:
                return None
            bound[name] = [] if unparse(default) == "..." else [default]
    return bound


def _unify(pattern: ast.AST, node: ast.AST) -> dict[str, list[ast.expr]] | None:
    if isinstance(pattern, ast.Name):
        is_value = isinstance(node, ast.expr) and not isinstance(node, ast.Slice | ast.Starred)
        return {pattern.id: [node]} if is_value and isinstance(node, ast.expr) else None
    if type(pattern) is not type(node) or _label(pattern) != _label(node):
        return None
    wanted, found = (_children(each) for each in (pattern, node))
    if len(wanted) != len(found):
        return None
    bound: dict[str, list[ast.expr]] = {}
    for pair in zip(wanted, found, strict=True):
        if (inner := _unify(*pair)) is None:
            return None
        bound |= inner
    return bound


def _label(node: ast.AST) -> object:
    if isinstance(node, ast.Constant):
        return repr(node.value)
    return node.arg if isinstance(node, ast.keyword) else getattr(node, "attr", None)


def _children(node: ast.AST) -> list[ast.AST]:
    return [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr_context)]
