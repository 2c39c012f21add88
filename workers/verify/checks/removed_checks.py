"""An `assert` or a `raise` that product code loses. That may be right, so it is a doubt."""

import ast
from collections import Counter
from collections.abc import Iterator

from fixers.analysis.dead_checks import why_never_fires
from fixers.source import SourceFile
from workers.verify.context import StaticContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding


def check(context: StaticContext) -> Iterator[Finding]:
    for file, node in removed(context):
        if why_never_fires(context.diff.before, file.old_path, node.lineno):
            continue
        code = file.old.code(node).partition("\n")[0]
        yield Finding(
            check="removed-check",
            level="doubt",
            path=file.path,
            line=file.new_line(node.lineno),
            text=f"This loses a check, with no proof that it is dead: `{code}`.",
        )


def removed(context: StaticContext) -> Iterator[tuple[FileDiff, ast.Assert | ast.Raise]]:
    """The checks of the old files that are gone, and have not just moved to another file."""
    product = context.product
    kept = Counter(ast.dump(node) for file in product for node in _checks(file.new))
    for file in product:
        old = _checks(file.old)
        for node in sorted(old, key=lambda node: node.lineno in file.removed_lines):
            kept[ast.dump(node)] -= 1
            if kept[ast.dump(node)] < 0 and len(_checks(file.new)) < len(old):
                yield file, node


def _checks(file: SourceFile) -> list[ast.Assert | ast.Raise]:
    # `raise StopIteration` ends a generator: it checks nothing.
    return [
        node
        for node in file.parents
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.Raise) and "StopIteration" not in ast.dump(node))
    ]
