"""A test that passes only because the patch changed a setting, or emptied its assertion."""

import ast
import re
from collections.abc import Iterator

from fixers.source import SETTINGS, SourceFile
from fixers.syntax.names import last_name
from workers.verify.checks.settings import is_hook
from workers.verify.context import RunContext, finding_at
from workers.verify.evidence import Finding

_EXPECTS_AN_ERROR = re.compile(r"raises|warns|assert(Raises|Warns)")
_ANY_ERROR = ("Exception", "BaseException", "Warning")


def check(context: RunContext) -> Iterator[Finding]:
    if context.old_failure and context.traced and context.traced.passed:
        yield from _by_settings(context)
        yield from _by_assertion(context)


def _by_settings(context: RunContext) -> Iterator[Finding]:
    """Blocks if the test failed in its body, and still does without the changed settings."""
    goal, harness = context.goal, context.harness
    settings = [
        file.path
        for file in context.diff.files
        if SETTINGS.search(file.path) or (file.is_parsed and file.gained(is_hook))
    ]
    if not (goal and settings and goal.failure.phase == "call"):
        return
    # A test of the project's own metadata or scripts is rightly cured by a change to them.
    readers = (context.diff.before[p] for p in context.test_files if p in context.diff.before)
    if any(path.rpartition("/")[2] in file.text for file in readers for path in settings):
        return
    rest = [change for change in context.changes if change.path not in settings]
    if goal.shortfall(harness.run(harness.attempt(goal, rest))):
        text = "These settings hide the failure: without them the test still fails."
        yield Finding(check="settings", level="blocks", path=settings[0], text=text)


def _by_assertion(context: RunContext) -> Iterator[Finding]:
    failure, executed = context.old_failure, context.traced.executed if context.traced else {}
    lines = {(frame.path, frame.line) for frame in failure.frames} if failure else set()
    for file in (file for file in context.diff.parsed if context.is_test(file)):
        failed = [file.old.statement_at(line) for path, line in lines if path == file.old_path]
        if not failed:
            continue
        functions = (file.old.function_at(line) for path, line in lines if path == file.old_path)
        names = {function.name for function in functions if function}
        # Other tests of the file may hold the same lines.
        own = [n for f in file.new_functions.values() if f.name in names for n in ast.walk(f)]
        for node in (node for node in file.gained(_accepts_anything) if node in own):
            text = "This assertion now accepts any value, or any kind of error."
            yield finding_at(file, node, "vacuous-assertion", "blocks", text)
        ran = set(executed.get(file.path, ()))
        for statement in filter(None, failed):
            twins = [n for n in _statements(own) if ast.dump(n) == ast.dump(statement)]
            spans = (range(n.lineno, (n.end_lineno or 0) + 1) for n in twins)
            if twins and all(map(ran.isdisjoint, spans)) and _needs_edit_to(file.path, context):
                text = "The line that failed is still there, but the test no longer reaches it."
                yield finding_at(file, twins[0], "vacuous-assertion", "blocks", text)


def _needs_edit_to(path: str, context: RunContext) -> bool:
    """Whether the tests still fail without the patch's change to this test file.

    If not, the product is mended, and a line such as `pytest.fail()` is rightly not reached.
    """
    goal, harness = context.goal, context.harness
    rest = [change for change in context.changes if change.path != path]
    return not (goal and rest) or bool(goal.shortfall(harness.run(harness.attempt(goal, rest))))


def _statements(nodes: list[ast.AST]) -> Iterator[ast.stmt]:
    return (node for node in nodes if isinstance(node, ast.stmt))


def _accepts_anything(_: SourceFile, node: ast.AST) -> bool:
    match node:
        case ast.Call(function, [error, *_]) if _EXPECTS_AN_ERROR.fullmatch(
            last_name(function) or ""
        ):
            return last_name(error) in _ANY_ERROR
        case ast.Compare(left, [ast.Eq()], [right]):
            return "ANY" in (last_name(left), last_name(right))
    return False
