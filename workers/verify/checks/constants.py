"""A constant that only the failing test knows is a special case for that test."""

import ast
from collections.abc import Iterable, Iterator

from fixers.source import Source, SourceFile
from workers.verify.context import StaticContext, finding_at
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
                level: Severity = "blocks" if _singles_out(around[0]) else "doubt"
                yield finding_at(file, node, name, level, text)


def _singles_out(parent: ast.AST) -> bool:
    """Whether the constant is the whole answer, or picks out the one input."""
    return isinstance(parent, ast.Return) or (
        isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Eq | ast.NotEq)
    )


def _values(files: Iterable[SourceFile]) -> set[object]:
    return {node.value for file in files for node in file.parents if isinstance(node, ast.Constant)}


def _is_known_to_product(value: object, source: Source) -> bool:
    return isinstance(value, str) and any(not file.is_test for file in source.mentioning(value))
