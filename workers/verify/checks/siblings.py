"""Code that the patch mends in one place, and leaves as it is in another."""

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher

from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.classes import class_around, self_uses
from workers.verify.alignment import Difference, differences
from workers.verify.context import StaticContext
from workers.verify.evidence import Finding
from workers.verify.interface import is_illustration, touched

_FEWEST_TERMS = 4
"""Shorter code, such as `x is None`, is alike by chance."""
_MOST_PLACES = 3
"""Code that stands at more places is an idiom, and the place that was mended the exception."""
_MOST_EDITS = 6
"""A patch with more is no plain mend."""
_ALIKE = 0.5


def check(context: StaticContext) -> Iterator[Finding]:
    product = context.product
    edits = [one for file in product for one in differences(file)] if context.goal else []
    mended = {old: edit.file for edit in edits if (old := _mended(edit))}
    seen = {node for one in product for node in touched(one, one.new)}
    for old, file in mended.items() if len(mended) <= _MOST_EDITS else ():
        places = [p for p in _twins(context.diff.after, file.old, old) if p[1] not in seen]
        seen |= {node for _, node in places}
        for other, node in places if len(places) <= _MOST_PLACES else ():
            where = f"{file.path}:{file.new_line(old.lineno)}"
            text = f"This is the code that the patch mends at `{where}`, and it is unchanged."
            yield Finding(
                check="sibling", level="doubt", path=other.path, line=node.lineno, text=text
            )


def _mended(edit: Difference) -> ast.expr | None:
    """The old condition or value of a statement, if the patch changes only a part of it."""
    # The parser shares one node among all uses of an operator, so only its parent has a place.
    old = _whole(edit.file.old, _placed(edit.old) or edit.old_parent)
    new = _whole(edit.file.new, _placed(edit.new) or edit.new_parent)
    if old is None or new is None:
        return None
    kinds = ast.Name | ast.Attribute | ast.Constant | ast.operator | ast.cmpop
    if sum(isinstance(node, kinds) for node in ast.walk(old)) < _FEWEST_TERMS:
        return None
    kept = SequenceMatcher(None, unparse(old), unparse(new)).get_matching_blocks()
    return old if sum(block.size for block in kept) >= _ALIKE * len(unparse(old)) else None


def _placed(node: ast.AST | None) -> ast.AST | None:
    return node if hasattr(node, "lineno") else None


def _whole(file: SourceFile, node: ast.AST) -> ast.expr | None:
    """The whole condition, iterable or value of the statement that `node` is a part of."""
    for outer in (node, *file.ancestors(node)):
        if isinstance(outer, ast.stmt):
            break
        parent = file.parents.get(outer)
        parts = (getattr(parent, "test", None), getattr(parent, "iter", None))
        if isinstance(parent, ast.stmt) and isinstance(outer, ast.expr):
            return outer if outer in (*parts, getattr(parent, "value", None)) else None
    return None


def _twins(after: Source, file: SourceFile, old: ast.expr) -> Iterator[tuple[SourceFile, ast.expr]]:
    dump, role = ast.dump(old), _role(file, old)
    for other in after.mentioning(file.code(old).partition("\n")[0]):
        if not (other.is_test or is_illustration(other.path)):
            for node in other.parents:
                if isinstance(node, type(old)) and ast.dump(node) == dump:
                    yield from [(other, node)] if _role(other, node) == role else []


def _role(file: SourceFile, node: ast.expr) -> object:
    """What the statement does with the value, and which class its `self` is. Twins share it."""
    statement, cls = file.parents[node], class_around(file, node)
    targets = [ast.dump(target) for target in getattr(statement, "targets", ())]
    outcome = type(statement.body[-1]) if isinstance(statement, ast.If) else None
    family = cls and any(self_uses(node)) and (list(map(ast.dump, cls.node.bases)) or cls.name)
    return type(statement), targets, outcome, family
