"""With no failing test to cure, the patch is seen to keep the product's behaviour."""

import ast

from fixers.node_ids import file_of
from fixers.syntax.names import Function
from fixers.wording import count, listing
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.replay.changes import CodeChange, bound_by, names_read
from workers.verify.replay.outcomes import CallOutcome
from workers.verify.replay.reach import backwards, other_files, reaches_all
from workers.verify.replay.runs import replay_of
from workers.verify.replay.targets import product_changes


def support(context: RunContext) -> str | None:
    tests = [file for file in context.diff.files if context.is_test(file)]
    if context.goal or not context.diff.files or other_files(context):
        return None
    if not all(_only_adds_passing_tests(file, context) for file in tests):
        return None
    changes = [(file, change) for file, change in product_changes(context) if not change.is_empty]
    if not changes:
        if any(not CodeChange.of(file.old, file.new).is_empty for file in tests):
            return "It changes no product code, and the tests that it adds pass."
        return "It changes no code that runs: only docs, comments, layout or annotations."
    replay = replay_of(context)
    calls = replay.calls
    if not (calls and reaches_all(replay, context)):
        return None
    if any(call.base is None or call.differs(call.base, call.patch) for call in calls):
        return None
    old, new = [call.base for call in calls if call.base], [call.patch for call in calls]
    for file, change in changes:
        decided = _goes_both_ways(file, new) and _goes_both_ways(backwards(file), old)
        if not (decided and _keeps_interface(change)):
            return None
    return (
        f"Every changed line ran, and {count(len(calls), 'replayed call')} of "
        f"{listing(target.name for target in replay.targets)} gave the same as on the base."
    )


def _only_adds_passing_tests(file: FileDiff, context: RunContext) -> bool:
    after = context.suite_runs.after
    if not (after and file.is_parsed and file.state in ("added", "changed")):
        return False
    change = CodeChange.of(file.old, file.new)
    if change.is_empty:
        return True
    if change.functions or change.removed or change.is_reordered:
        return False
    # What binds an old name anew, or applies itself, can change the tests that were there.
    olds = {
        (scope, n) for (scope, _), node in change.old.statements.items() for n in bound_by(node)
    }
    for scope, node in change.added if file.state == "changed" else ():
        names = bound_by(node)
        is_automatic = "pytestmark" in names or "autouse" in ast.dump(node)
        if is_automatic or not names or any((scope, name) in olds for name in names):
            return False
    own = [result for result in after.results if file_of(result.test) == file.path]
    before = context.suite_runs.before
    known = {result.test for result in before.results} if before else set()
    added = [result for result in own if result.test not in known]
    return bool(added) and all(result.status == "passed" for result in added)


def _keeps_interface(change: CodeChange) -> bool:
    """Whether all parameters and public names stay. Callers outside may use them."""
    for name in change.functions:
        old, new = (
            [ast.dump(node.args) for node in code.functions[name]]
            for code in (change.old, change.new)
        )
        if old != new:
            return False
    used = {name for node in change.old.file.parents for name in _own_name(node)}
    for _, node in change.removed:
        names = bound_by(node)
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        # An import that its module never used is there for others.
        if not (names <= used if is_import else all(name.startswith("_") for name in names)):
            return False
    return True


def _own_name(node: ast.AST) -> set[str]:
    return names_read(node) if isinstance(node, ast.Name) else set()


def _goes_both_ways(file: FileDiff, outcomes: list[CallOutcome]) -> bool:
    """Whether each changed `if` was seen taken and not, and each changed `assert` to fail."""
    for node in file.new.parents:
        if not isinstance(node, ast.If | ast.Assert):
            continue
        head = range(node.lineno, (node.test.end_lineno or 0) + 1)
        in_function = any(isinstance(scope, Function) for scope in file.new.ancestors(node))
        if not in_function or file.code_lines.keys().isdisjoint(head):
            continue
        reached = [one for one in outcomes if _ran(one, file, head)]
        if isinstance(node, ast.Assert):
            ways = {one.raised == "AssertionError" for one in reached}
        else:
            body = range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1)
            ways = {_ran(one, file, body) for one in reached if not one.is_crash}
        if len(ways) < 2:
            return False
    return True


def _ran(outcome: CallOutcome, file: FileDiff, lines: range) -> bool:
    return any(f"{file.path}:{line}" in outcome.lines for line in lines)
