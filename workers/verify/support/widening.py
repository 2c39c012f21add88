"""The patch only makes checks admit the failing state, which the code handles or used to admit."""

import ast

from fixers.analysis.nodes import nodes_in
from fixers.analysis.widenings.changed_checks import ChangedCheck, name_of
from fixers.analysis.widenings.compare import PartValue, Widened
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.source import Source
from fixers.syntax.names import Definition, last_name
from fixers.wording import listed
from workers.verify import widenings
from workers.verify.context import RunContext
from workers.verify.support.remainder import is_same, product_files


def support(context: RunContext) -> str | None:
    checks = widenings.changed(context) if context.old_failure else []
    if not (checks and _changes_nothing_else(context, checks)):
        return None
    found = widenings.widened(context)
    if len(found) < len(checks) or not all(w.is_exact and w.still_rejects for w in found):
        return None
    sentences = [_why_right(context, widened) for widened in found]
    return " ".join(filter(None, sentences)) if all(sentences) else None


def _why_right(context: RunContext, widened: Widened) -> str | None:
    old, failing = widened.check.old, [v for v in widened.failing if not v.is_flag]
    start = f"The check at {old.place} now admits {{}} and no other state that was tried"
    if widenings.is_newer_than_last_good(context, widened):
        return f"{start.format(listed(map(str, failing)))}; the last good commit admitted it."
    for part in () if widened.is_bound else dict.fromkeys(value.part for value in failing):
        values = [value for value in failing if value.part == part]
        places = [_handlers_that_count(context, widened, value) for value in values]
        if all(places):
            where = ", ".join(dict.fromkeys(found[0].place for found in places))
            return f"{start.format(listed(map(str, values)))}; {where} already handles it."
    return None


def _handlers_that_count(
    context: RunContext, widened: Widened, value: PartValue
) -> list[Definition]:
    assert context.goal
    source, old, ran = context.diff.before, widened.check.old, context.goal.failure.executed
    uses = widenings.uses_of(source, value, old)
    found = uses.handlers + [
        use
        for use in uses.grouped_with(widenings.keys_of(widened.accepted(value.part)))
        if getattr(use.node, "lineno", 0) in ran.get(use.file.path, ())
    ]
    # A culprit that changed neither the check nor the code for the state changed the value.
    paths = context.culprit.paths if context.culprit else ()
    product = {path for path in paths if path.endswith(".py") and not source.is_test(path)}
    own = {old.file.path, *context.diff.paths, *(use.file.path for use in found)}
    return [] if product and product.isdisjoint(own) else found


def _changes_nothing_else(context: RunContext, checks: list[ChangedCheck]) -> bool:
    sides = [side for check in checks for side in (check.old, check.new)]
    inputs = [one.node for check in checks for pair in check.inputs for one in pair]
    covered = {*inputs, *(side.condition for side in sides)}
    covered |= {text for side in sides for text in _messages(side)}
    files = product_files(context)
    return (
        files is not None
        and all(is_same(context, f, lambda n: "covered" if n in covered else n) for f in files)
        and not any(_is_read_elsewhere(context.diff.after, name_of(n), covered) for n in inputs)
        and all(map(_only_answers, (*inputs, *(side.condition for side in sides))))
    )


def _only_answers(code: ast.AST) -> bool:
    """Whether a condition, constant or predicate only computes a value, with no effect."""
    doing = (ast.NamedExpr, ast.Await, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete)
    calls = [node for node in nodes_in(code, ast.Expr) if not isinstance(node.value, ast.Constant)]
    return not calls and all(node is code for node in nodes_in(code, *doing))


def _messages(check: FailedCheck) -> list[ast.AST]:
    """The strings that the check says when it fires."""
    said: list[ast.stmt] = [check.statement]
    if isinstance(check.statement, ast.If):
        said = list(check.statement.orelse if check.wanted else check.statement.body)[-1:]
    texts = (n for root in said for n in nodes_in(root, ast.Constant, ast.JoinedStr))
    return [node for node in texts if isinstance(getattr(node, "value", ""), str)]


def _is_read_elsewhere(source: Source, name: str, covered: set[ast.AST]) -> bool:
    return any(
        covered.isdisjoint((node, *file.ancestors(node)))
        for file in source.mentioning(name)
        for node in (() if file.is_test else file.parents)
        if last_name(node) == name
        or (isinstance(node, ast.alias) and node.asname and node.name == name)
    )
