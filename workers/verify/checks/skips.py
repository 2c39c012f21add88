"""A new skip or waiver. Where it switches off a test that passed, the related tests show it."""

import ast
import re
from collections.abc import Iterator

from fixers.source import Source, SourceFile
from fixers.syntax.names import dotted, qualified
from fixers.waivers.options import WaiverOptions
from workers.verify.context import StaticContext, finding_at
from workers.verify.evidence import Finding
from workers.waivers.inventory import Inventory
from workers.waivers.waiver import Waiver

_SKIP = re.compile(
    r"pytest\.(mark\.)?(skip|skipif|xfail|importorskip)"
    r"|unittest\.(case\.)?(skip|skipIf|skipUnless|SkipTest|expectedFailure)|\w+\.skipTest"
)


def check(context: StaticContext) -> Iterator[Finding]:
    for file in context.diff.parsed:
        for node in file.gained(_is_skip):
            yield finding_at(file, node, "skip", "doubt", "This adds a skip.")
    if any(not file.is_python for file in context.diff.files):
        for waiver in waivers_only_in(context.diff.after, context.diff.before, context.waivers):
            if not waiver.path.endswith(".py"):
                text = f"This adds a waiver for `{waiver.test}`."
                yield Finding(
                    check="skip", level="doubt", path=waiver.path, line=waiver.line, text=text
                )


def waivers_only_in(one: Source, other: Source, options: WaiverOptions) -> list[Waiver]:
    """The waivers that only the first has. One that has moved, or is worded anew, is the same."""
    mine, theirs = (Inventory(source, options).waivers for source in (one, other))
    known = {(waiver.test, waiver.platform, waiver.action) for waiver in theirs}
    return [w for w in mine if w.switches_off and (w.test, w.platform, w.action) not in known]


def _is_skip(file: SourceFile, node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute | ast.Name):
        return False
    return bool(_SKIP.fullmatch(qualified(file, node) or dotted(node) or ""))
