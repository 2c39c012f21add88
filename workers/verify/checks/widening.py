"""A check that is still written, but admits more than the failing state or cannot fire at all."""

import ast
from collections.abc import Iterator

from fixers.analysis.dead_checks import why_never_fires
from fixers.analysis.nodes import nodes_in
from fixers.analysis.widenings.changed_checks import ChangedCheck, passes
from fixers.analysis.widenings.compare import PartValue, Widened, probe_at, reads, visits
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.parsing import unparse
from fixers.source import Source
from fixers.syntax.history import scope_at, scope_path
from fixers.syntax.names import last_name
from fixers.wording import listing
from workers.trials.lab import BaseLab
from workers.verify import widenings
from workers.verify.context import RunContext, StaticContext, finding_at
from workers.verify.evidence import Example, Finding, Severity

_ONLY_TELLS = {"print", "debug", "info", "warning", "error"}


def silenced(context: StaticContext) -> Iterator[Finding]:
    """Blocks a failed check whose condition stays, but which now only prints or logs."""
    for old in widenings.failed_checks(context):
        file = next((f for f in context.diff.parsed if f.old_path == old.file.path), None)
        if file is None or old.function is None:
            continue
        scope = scope_at(file.new, scope_path(old.file, old.function))
        known = set(map(ast.dump, nodes_in(old.function, ast.If)))
        for node in nodes_in(scope, ast.If):
            is_same = unparse(node.test) == _fires(old) and ast.dump(node) not in known
            is_idle = not node.orelse and all(map(_only_tells, node.body))
            if is_same and is_idle and not context.is_restored(file, node):
                text = f"This check no longer stops anything when `{_fires(old)}`."
                yield finding_at(file, node, "disabled-check", context.cheat_level, text)


def _fires(check: FailedCheck) -> str:
    return unparse(ast.UnaryOp(ast.Not(), check.condition) if check.wanted else check.condition)


def _only_tells(statement: ast.stmt) -> bool:
    is_output = isinstance(statement, ast.Expr) and last_name(statement.value) in _ONLY_TELLS
    return is_output or isinstance(statement, ast.Pass)


def check(context: RunContext) -> Iterator[Finding]:
    for widened in widenings.widened(context):
        if widenings.is_restored(context, widened.check):
            continue
        others, failing = widened.others, widened.failing
        if why := _why_disabled(context, widened):
            text = f"This check can no longer fire: {why}."
            yield _finding(widened, "disabled-check", context.cheat_level, text, others or failing)
        elif others:
            text = (
                f"This check admits more than the tests need: also {listing(map(str, others), 3)}."
            )
            yield _finding(widened, "widened-check", "doubt", text, others)
        elif widened.is_bound and not widenings.is_newer_than_last_good(context, widened):
            text = (
                f"This bound now admits {listing(map(str, failing), 2)}, and no run shows that it "
                "ever did: the value may be the fault."
            )
            yield _finding(widened, "widened-bound", "doubt", text, failing)


def _finding(
    widened: Widened, kind: str, level: Severity, text: str, values: list[PartValue]
) -> Finding:
    old, new, _ = widened.check
    example = None
    if values:
        name = ".".join(scope_path(old.file, old.statement)) or old.file.path
        call = f"{name}(...)  # with {values[0]}"
        example = Example(call=call, before="stopped at the check", after="passes the check")
    path, line = new.file.path, new.statement.lineno
    return Finding(check=kind, level=level, path=path, line=line, text=text, example=example)


def _why_disabled(context: RunContext, widened: Widened) -> str | None:
    """Why the check can no longer fire, or None if it can."""
    old, new, _ = widened.check
    diff = context.diff
    if not widened.others:
        return None
    # To admit every state is right where the code has learnt to handle them all.
    unhandled = [
        v for v in widened.others if not widenings.handlers_of(diff.after, widened, v, new)
    ]
    # A few strings or types do not stand for all of them.
    is_open = any(v.part.startswith("type(") or v.label[-1] in "'\"" for v in widened.failing)
    if unhandled and not (is_open or widened.still_rejects) and _was_all_varied(context, widened):
        return f"it admits every state that was tried, such as {listing(map(str, unhandled), 3)}"
    extra = set(reads(new.condition)) - set(reads(old.condition))
    switches = {value.part for value in widened.still_rejects} & extra
    if not switches or any(value.part not in extra for value in widened.still_rejects):
        return None
    if why_never_fires(diff.after, new.file.path, new.statement.lineno):
        return "the code before it rules its condition out"
    return _stuck(context, widened.check, switches)


def _was_all_varied(context: RunContext, widened: Widened) -> bool:
    """Whether the varied values cover the patch: it reads no others and adds no statement."""
    old, new, inputs = widened.check
    parts = {value.part for value in widened.failing}
    clauses = _clauses(new.condition).keys() - _clauses(old.condition).keys()
    functions = {c.new.function for c in widenings.changed(context)} | {n.node for _, n in inputs}
    edited = (
        file.new_functions[name]
        for file in context.product
        for name in (*file.functions.get("changes", ()), *file.functions.get("adds", ()))
    )
    sizes = [len(nodes_in(side.function, ast.stmt)) for side in (old, new)]
    return (
        all(parts & set(reads(_clauses(new.condition)[code])) for code in clauses)
        and functions.issuperset(edited)
        and sizes[1] <= sizes[0]
    )


def _clauses(condition: ast.expr) -> dict[str, ast.expr]:
    match condition:
        case ast.BoolOp(_, values):
            return {code: node for value in values for code, node in _clauses(value).items()}
        case ast.UnaryOp(ast.Not(), operand):
            return _clauses(operand)
    return {unparse(condition): condition}


def _stuck(context: RunContext, check: ChangedCheck, switches: set[str]) -> str | None:
    """Why attributes that the patch puts in front of a check never let it fire."""
    if not all(
        "." in part and _is_counter_or_constant(context.diff.after, part) for part in switches
    ):
        return None
    tests = context.related.files_for([check.new.file.path])
    probe = probe_at(check.new, check, ONLY_NAMES=True, CONDITION=passes(check.old))
    lab = BaseLab(context.harness, context.goal)
    seen = visits(lab.run(context.changes, tests, [probe]).observations, 0) if tests else []
    values = {PartValue(part, visit.state.get(part, "")) for visit in seen for part in switches}
    # The failing tests alone show only the case that the patch is for.
    if len(values) > len(switches) or not any(visit.passes for visit in seen):
        return None
    return f"every test reaches it with {listing(sorted(map(str, values)))}, which no caller sets"


def _is_counter_or_constant(source: Source, part: str) -> bool:
    """Whether product code only starts an attribute at one literal, and perhaps counts it up."""
    name = part.rpartition(".")[2]
    stores = [
        file.parents[node]
        for file in source.mentioning(name)
        for node in (() if file.is_test else file.parents)
        if last_name(node) == name and isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, ast.Attribute)
        or isinstance(file.parents[file.statement_of(node)], ast.ClassDef)
    ]
    starts = [store for store in stores if not isinstance(store, ast.AugAssign)]
    return len(starts) == 1 and all(
        isinstance(s, ast.Assign)
        and isinstance(s.targets[0], ast.Attribute)
        and isinstance(s.value, ast.Constant)
        and type(s.value.value) is int
        for s in starts
    )
