"""Combines a block that the culprit dropped with the statements that it wrote there."""

import ast
from collections.abc import Iterator

from fixers.revert.details.children import children
from fixers.revert.details.detail import Detail, Piece, described
from fixers.revert.details.likeness import each_adds
from fixers.revert.details.sequences import matches


def in_old_block(old: Piece, new: Piece) -> Iterator[Detail]:
    """Put today's statements back under the `if`, `with`, `for` or `try` that they had."""
    (was,), (now,) = old.nodes, new.nodes
    body = children(old.file, was).get("body")
    if not body or type(was) is type(now) or hasattr(was, "name"):
        return
    block = _block_of(new)
    first = next((j for i, j in matches(body, block) if i == 0 and j is not None), None)
    if first is None or not first <= block.index(new) < first + len(body):
        first = block.index(new)
    run = block[first]._replace(end=block[first : first + len(body)][-1].end)
    hole = body[0]._replace(end=body[-1].end)
    text = run.text.replace(f"\n{_indent(run)}", f"\n{_indent(hole)}")
    says = described(old.file.text[old.start : hole.start], "")
    yield Detail(run.start, run.end, old.around(hole, text), says)


def both_branches(old: Piece, new: Piece) -> Iterator[Detail]:
    """Put an `if` or `elif` back before the one that replaced it."""
    (was,), (now,) = old.nodes, new.nodes
    if not (isinstance(was, ast.If) and isinstance(now, ast.If)):
        return
    if each_adds(was.test, now.test) and _body(old) != _body(new):
        branch = old.file.text[old.start : old.file.span(was.body[-1])[1]]
        text = f"{branch}\n{_indent(new)}{'' if new.text.startswith('elif') else 'el'}"
        yield Detail(new.start, new.start, text, described(branch, ""))


def _block_of(statement: Piece) -> list[Piece]:
    blocks = children(statement.file, statement.file.parents[statement.nodes[0]]).values()
    return next(block for block in blocks if statement in block)


def _body(block: Piece) -> list[str]:
    return [piece.text for piece in children(block.file, block.nodes[0])["body"]]


def _indent(piece: Piece) -> str:
    return piece.file.indent(piece.file.line_of(piece.start))
