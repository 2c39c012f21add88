"""Product code that is changed to suit a test's fake."""

import ast
from collections.abc import Iterator

from fixers.analysis.fakes import fake_behind
from fixers.problem import Failure
from fixers.source import SourceFile
from fixers.syntax.names import last_name
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding


def check(context: StaticContext) -> Iterator[Finding]:
    product = [file for file in context.diff.parsed if not file.is_test]
    failure = context.old_failure
    fake = fake_behind(failure, context.diff.before) if failure and product else None
    if fake is None:
        return
    text = f"Product code is changed to suit `{fake}`, a fake that only a test passes in."
    fallbacks = [(file, node) for file in product for node in file.gained(_is_fallback)]
    yield from (finding_at(file, node, "fake", "blocks", text) for file, node in fallbacks)
    if failure and not fallbacks and (dropped := _dropped_use(failure, product)):
        path, line = dropped
        yield Finding(check="fake", level="blocks", path=path, line=line, text=text)
    # It may be right all the same: a caller can lag behind both the real class and its fake.
    elif not fallbacks:
        text = f"The test failed on its fake `{fake}`, but the patch changes product code."
        yield Finding(check="fake", level="doubt", path=product[0].path, text=text)


def _dropped_use(failure: Failure, product: list[FileDiff]) -> tuple[str, int] | None:
    """The place of the line that failed on the fake, if it is deleted with nothing in its stead."""
    frame = failure.frames[0]
    for file in (file for file in product if file.old_path == frame.path):
        is_gone = any(frame.line in hunk.old for hunk in file.hunks)
        if is_gone and not any(other.code_lines for other in product):
            return file.path, file.new_line(frame.line)
    return None


def _is_fallback(_: SourceFile, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in ("getattr", "hasattr")
