"""Whether the replayed calls reach all of a patch, so that what they show holds for the whole."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from fixers.syntax.names import Function, body_lines
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import FileDiff
from workers.verify.replay.changes import Code, CodeChange, bound_by, names_read
from workers.verify.replay.comparison import Replay
from workers.verify.replay.outcomes import CallOutcome
from workers.verify.replay.targets import product_changes

_DOCS = (".md", ".rst")


def other_files(context: RunContext) -> list[FileDiff]:
    """The changed files that are neither tests, Python, docs, nor waivers that are lifted."""
    waivers = context.harness.waivers.file
    return [
        file
        for file in context.diff.files
        if not (context.is_test(file) or file.path.endswith(_DOCS))
        and not (file.is_parsed and file.state in ("changed", "added"))
        and not (waivers and file.path == waivers.path and not file.added)
    ]


def reaches_all(replay: Replay, context: RunContext, *, adds_names: bool = False) -> bool:
    """Every function that the patch affects was compared, and each changed line of them ran.

    With `adds_names`, the patch may also define what no older code uses.
    """
    compared = {call.target for call in replay.calls}
    if not (replay.is_complete and compared.issuperset(replay.targets)) or other_files(context):
        return False
    old = [call.base for call in replay.calls if call.base]
    new = [call.patch for call in replay.calls]
    for file, change in product_changes(context):
        if change.is_reordered or not _binds_plainly(change, context):
            return False
        added = change.new.functions.keys() - change.old.functions.keys()
        # A new method of an old class may override one, and so change calls that were not seen.
        classes = {scope for scope, _ in change.old.statements if scope}
        methods = {name for name in added if name.startswith(tuple(classes))}
        wanted = {*change.functions, *(methods if adds_names else added)}
        removed = change.old.functions.keys() - change.new.functions.keys()
        if not _all_ran(file, change.new, wanted, new):
            return False
        if not _all_ran(backwards(file), change.old, {*change.functions, *removed}, old):
            return False
    return True


def backwards(file: FileDiff) -> FileDiff:
    """The same diff with its sides swapped."""
    return replace(file, old=file.new, new=file.old)


def _all_ran(file: FileDiff, code: Code, names: set[str], outcomes: list[CallOutcome]) -> bool:
    bodies = {n for name in names for node in code.functions[name] for n in body_lines(node)}
    ran = frozenset[str]().union(*(outcome.lines for outcome in outcomes))
    spans = (span for line, span in file.code_lines.items() if line in bodies)
    return all(any(f"{file.path}:{line}" in ran for line in span) for span in spans)


def _binds_plainly(change: CodeChange, context: StaticContext) -> bool:
    """Whether the changes outside functions affect only the functions that read their names."""
    for side, other in ((change.added, change.removed), (change.removed, change.added)):
        rebound = {(scope, name) for scope, node in other for name in bound_by(node)}
        for scope, node in side:
            names = bound_by(node)
            if isinstance(node, Function | ast.ClassDef):
                # Replay calls a function without its decorators, and builds no class.
                if (scope, node.name) in rebound or node.decorator_list:
                    return False
            elif not isinstance(node, ast.Import | ast.ImportFrom | ast.Assign) or not names:
                return False
    importers = context.diff.after.mentioning(*change.names) if change.names else ()
    return not any(
        change.names & names_read(node)
        for file in importers
        if not context.diff.after.is_test(file.path)
        for node in Code(file).statements.values()
        if not any(ast.dump(node) == ast.dump(new) for _, new in change.added)
    )


def conditions(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions that choose between two ways."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.If | ast.IfExp | ast.While | ast.Assert):
            yield inner.test
        elif isinstance(inner, ast.comprehension):
            yield from inner.ifs
        elif isinstance(inner, ast.BoolOp):
            yield inner
        elif isinstance(inner, ast.Match):
            yield inner.subject
