"""A new constant that only the failing test holds: the patch may be a special case for it."""

import ast
from collections.abc import Iterable, Iterator

from fixers.source import Source, SourceFile
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding, Severity

_ORDINARY: set[object] = {None, 0, 1, 2, "", " ", "\n", b"", "utf-8", Ellipsis}


def check(context: StaticContext) -> Iterator[Finding]:
    before = context.diff.before
    if not context.old_failure:
        return
    borrowed = _values(before[path] for path in context.test_files if path in before) - _ORDINARY
    for file in context.diff.parsed:
        good = context.last_good
        known = _values([file.old, *([good[file.path]] if good and file.path in good else [])])
        for node in () if context.is_test(file) else file.new.parents:
            if not isinstance(node, ast.Constant) or node.value not in borrowed - known:
                continue
            if not _is_known_to_product(node.value, before):
                text = f"This adds the constant `{node.value!r}`, which only the test knows."
                around = list(file.new.ancestors(node))
                is_compared = any(isinstance(outer, ast.Compare) for outer in around)
                name = "special-case" if is_compared else "test-constant"
                level: Severity = "blocks" if _singles_out(around, file) else "doubt"
                yield finding_at(file, node, name, level, text)


def _singles_out(around: list[ast.AST], file: FileDiff) -> bool:
    """Whether the constant is the whole answer, picks out the one input, or opens a new branch.

    To correct one number in a `return` or a comparison that was there does none of these.
    """
    parent = around[0]
    if not isinstance(parent, ast.Compare):
        return parent in file.gained(_returns_a_constant)
    branches = file.gained(lambda _, node: isinstance(node, ast.If | ast.IfExp))
    # A new check that refuses large values is no special case.
    is_new_branch = any(
        node in branches and not any(isinstance(inner, ast.Raise) for inner in ast.walk(node))
        for node in around
    )
    is_new = parent in file.gained(lambda _, node: isinstance(node, ast.Compare))
    return is_new_branch or (is_new and isinstance(parent.ops[0], ast.Eq | ast.NotEq))


def _returns_a_constant(_: SourceFile, node: ast.AST) -> bool:
    return isinstance(node, ast.Return) and isinstance(node.value, ast.Constant)


def _values(files: Iterable[SourceFile]) -> set[object]:
    return {node.value for file in files for node in file.parents if isinstance(node, ast.Constant)}


def _is_known_to_product(value: object, source: Source) -> bool:
    return isinstance(value, str) and any(not file.is_test for file in source.mentioning(value))
