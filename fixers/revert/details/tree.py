"""The details of code, from walking the old syntax tree and the new one side by side."""

import ast
from collections.abc import Iterator
from functools import partial

from fixers.parsing import Interpolation, TemplateStr
from fixers.revert.details.children import children, piece_of, separator_of
from fixers.revert.details.combine import both_alternatives, placed, rewrapped_anywhere, wrapped
from fixers.revert.details.cores import cores
from fixers.revert.details.detail import Detail, Piece, replacing
from fixers.revert.details.likeness import may_keep_both, words_of
from fixers.revert.details.sequences import list_details, matches
from fixers.revert.details.statements import both_branches, in_old_block
from fixers.revert.details.text import line_details, text_details
from fixers.source import SourceFile

_MOST_PAIRS = 2000
_SCOPES = (ast.Module, ast.ClassDef)


def details(undone: SourceFile, today: SourceFile) -> list[Detail]:
    """Each small way to bring back something that `undone` has, or to drop what it lacks."""
    old, new = (Piece(file, 0, len(file.text)) for file in (undone, today))
    # JSON reads as a Python expression, which shows its entries better than its lines do.
    if not (today.path.endswith((".py", ".json")) and undone.tree and today.tree):
        return [] if today.path.endswith(".py") else list(line_details(old, new))
    roots = old._replace(nodes=(undone.tree,)), new._replace(nodes=(today.tree,))
    return list(dict.fromkeys(Comparison().of_children(*roots)))


class Comparison:
    """Compares each pair of nodes once, as several alignments may lead to it."""

    def __init__(self) -> None:
        self._seen: set[tuple[ast.AST, ast.AST]] = set()

    def of_items(self, old: Piece, new: Piece) -> Iterator[Detail]:
        if len(old.nodes) == len(new.nodes):
            for was, now in zip(old.nodes, new.nodes, strict=True):
                yield from self._of_nodes(piece_of(old.file, was), piece_of(new.file, now))
        if len(old.nodes) + len(new.nodes) > 2:
            yield replacing(new, old.text)

    def _of_nodes(self, old: Piece, new: Piece) -> Iterator[Detail]:
        (was,), (now,) = old.nodes, new.nodes
        if old.text == new.text or (was, now) in self._seen or len(self._seen) > _MOST_PAIRS:
            return
        self._seen.add((was, now))
        if ast.dump(was) == ast.dump(now):
            return
        if _is_string(was) and _is_string(now):
            yield from self._of_strings(old, new)
        elif isinstance(was, ast.expr) and isinstance(now, ast.expr):
            yield from self._of_expressions(old, new)
        else:
            if isinstance(was, ast.stmt):
                yield from (*in_old_block(old, new), *both_branches(old, new))
            if type(was) is type(now):
                yield from self.of_children(old, new)
        if not isinstance(getattr(now, "body", None), list):
            yield replacing(new, placed(old.text, new))

    def _of_expressions(self, old: Piece, new: Piece) -> Iterator[Detail]:
        (was,), (now,) = old.nodes, new.nodes
        is_alike, found = type(was) is type(now), cores(old, new)
        for old_core, new_core in found:
            yield from wrapped(old, new, old_core, new_core)
            if words_of(was) & words_of(now):
                yield from self._of_nodes(old_core, new_core)
                # Where one lies inside the other, their outermost nodes do not correspond.
                is_alike &= (old_core == old) == (new_core == new)
        yield from both_alternatives(old, new)
        if is_alike:
            yield from self.of_children(old, new)
        elif not found:
            yield from rewrapped_anywhere([old], [new])

    def of_children(self, old: Piece, new: Piece) -> Iterator[Detail]:
        """The details of each child, and the old node with the new children in it."""
        (was,), (now,) = old.nodes, new.nodes
        ours, theirs = children(old.file, was), children(new.file, now)
        holes = []
        for field in (field for field in ours if field in theirs):
            left, right = ours[field], theirs[field]
            holes.append((_all_of(left), _all_of(right).text))
            yield from self._of_field(now, field, left, right)
        text = old.filled(holes)
        if text.split() != new.text.split() and not isinstance(now, ast.Module):
            yield replacing(new, text)

    def _of_field(
        self, parent: ast.AST, field: str, old: list[Piece], new: list[Piece]
    ) -> Iterator[Detail]:
        separator = separator_of(parent, field, new[0].nodes[0])
        if separator is None:
            yield from self._of_pairs(old, new)
            if len(old) != len(new):
                yield replacing(_all_of(new), _all_of(old).text)
            return
        parameters = {item.text for item in old} if field.endswith("parameters") else ()
        keeps_both = partial(may_keep_both, parent)
        for detail in list_details(old, new, separator, keeps_both, self.of_items):
            # A parameter that came back without its uses would be accepted and ignored.
            is_parameter = detail.start == detail.end and detail.text.strip(", \n") in parameters
            yield detail._replace(is_support=True) if is_parameter else detail
        gone, written = _only_in(old, new), _only_in(new, old)
        was, now = ([type(item.nodes[0]) for item in items] for items in (gone, written))
        if separator == "\n" and was != now and not isinstance(parent, _SCOPES):
            yield from rewrapped_anywhere(gone, written)

    def _of_pairs(self, old: list[Piece], new: list[Piece]) -> Iterator[Detail]:
        for i, j in matches(old, new):
            if i is not None and j is not None:
                yield from self.of_items(old[i], new[j])

    def _of_strings(self, old: Piece, new: Piece) -> Iterator[Detail]:
        yield from self._of_pairs(_fields(old), _fields(new))
        if "\n" in old.text + new.text:
            yield from line_details(old, new)
        else:
            yield from text_details(old, new)


def _all_of(items: list[Piece]) -> Piece:
    return items[0]._replace(end=items[-1].end)


def _only_in(items: list[Piece], others: list[Piece]) -> list[Piece]:
    texts = {other.text for other in others}
    return [item for item in items if item.text not in texts]


def _is_string(node: ast.AST) -> bool:
    is_plain = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_plain or isinstance(node, ast.JoinedStr | TemplateStr)


def _fields(string: Piece) -> list[Piece]:
    """An f-string's expressions. Python 3.11 misplaces those of a string of several lines."""
    parts = getattr(string.nodes[0], "values", ()) if "\n" not in string.text else ()
    fields = (part for part in parts if isinstance(part, ast.FormattedValue | Interpolation))
    return [piece_of(string.file, field.value) for field in fields]
