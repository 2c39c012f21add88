"""Combines two expressions: what the old one did to an operand is done again in the new one."""

import ast
import re
from collections.abc import Iterator

from fixers.parsing import Interpolation
from fixers.revert.details.children import piece_of
from fixers.revert.details.cores import operands, variables
from fixers.revert.details.detail import Detail, Piece, described
from fixers.revert.details.likeness import each_adds, is_same_thing, words_of
from fixers.syntax.parentheses import parse

_OPERATIONS = (ast.BinOp, ast.BoolOp)
_CONDITIONS = (ast.BoolOp, ast.Compare)


def wrapped(old: Piece, new: Piece, old_core: Piece, new_core: Piece) -> Iterator[Detail]:
    """What stood around the old core, around all of the new expression or around its core."""
    (was,), (now,) = old.nodes, new.nodes
    if old_core == old:
        says = described("", _context(new, new_core))
        yield Detail(new.start, new.end, placed(new_core.text, new), says)
        return
    # What both do to the core would be done twice. 0 and 1 are too common to show that.
    twice = (_around(old, old_core) & _around(new, new_core)) - {"0", "1"}
    if twice or isinstance(new.file.parents.get(now), ast.Raise):
        return
    outer, inner = (_rewrapped(old, old_core, new, target) for target in (new, new_core))
    if isinstance(was, _OPERATIONS) and isinstance(now, _OPERATIONS):
        # Terms read best in the order in which they were written.
        is_ambiguous = inner.text.count("(") != outer.text.count("(")
        yield from (one._replace(is_ambiguous=is_ambiguous) for one in (inner, outer))
    elif isinstance(now, _CONDITIONS) and isinstance(was, ast.Compare | ast.UnaryOp):
        # A condition that is compared is nearly always true.
        yield from [inner, outer] if isinstance(was, ast.UnaryOp) else [inner] * (new_core != new)
    else:
        yield from (outer, inner)


def rewrapped_anywhere(old: list[Piece], new: list[Piece]) -> Iterator[Detail]:
    """In code that was rewritten, do again to an operand all that no longer is done to it."""
    todays = [part for whole in new for part in operands(whole)]
    words = {word for whole in new for word in words_of(whole.nodes[0])}
    texts, done = {part.text for part in todays}, set[Piece]()
    for wrapper in (part for whole in old for part in operands(whole)):
        (node,) = wrapper.nodes
        kept = words_of(node) & words
        if not kept or isinstance(wrapper.file.parents[node], ast.Expr):
            continue
        shared = (one for one in operands(wrapper) if one.text in texts)
        core = next((one for one in shared if words_of(one.nodes[0]) == kept), None)
        if core is None or core in done:
            continue
        done.add(core)
        if not any(is_same_thing(node, one.nodes[0]) for one in todays):
            uses = (one for one in todays if one.text == core.text)
            yield from (_rewrapped(wrapper, core, use, use) for use in uses)


def _rewrapped(old: Piece, old_core: Piece, new: Piece, target: Piece) -> Detail:
    text = new.around(target, placed(old.around(old_core, placed(target.text, old_core)), target))
    core = rf"(?<![\w.]){re.escape(old_core.text)}(?!\w)"
    formulas = re.sub(core, "x", old.text), re.sub(core, "x", text)
    says = described(_context(old, old_core), "")
    return Detail(new.start, new.end, text, says, formulas=formulas)


def both_alternatives(old: Piece, new: Piece) -> Iterator[Detail]:
    """Join two conditions, or two types to catch or check for."""
    (was,), (now,) = old.nodes, new.nodes
    parent, says = new.file.parents.get(now), described(old.text, "")
    if is_same_thing(was, now) or not each_adds(was, now):
        return
    is_condition = now in (getattr(parent, "test", None), *getattr(parent, "ifs", ()))
    is_condition |= isinstance(was, ast.Compare) and not isinstance(parent, ast.BoolOp)
    # A list of conditions that gained or lost one is compared as a list.
    is_list = ast.BoolOp in (type(was), type(now)) and words_of(was) & words_of(now)
    if is_condition and not is_list:
        for word in ("and", "or"):
            left, right = _fitted(old.text, "", f" {word} x"), _fitted(new.text, f"x {word} ", "")
            yield Detail(new.start, new.end, placed(f"{left} {word} {right}", new), says)
    elif _takes_types(parent, now) and words_of(was).isdisjoint(words_of(now)):
        types = ", ".join(side.text.strip("(,) \n") for side in (old, new))
        yield Detail(new.start, new.end, f"({types})", says)


def _takes_types(parent: ast.AST | None, node: ast.AST) -> bool:
    match parent:
        case ast.Call(ast.Name("isinstance" | "issubclass"), [_, types]):
            return types is node
    return isinstance(parent, ast.ExceptHandler)


def placed(code: str, place: Piece) -> str:
    """`code`, in parentheses only if it would not stand as one expression in `place`."""
    parent = place.file.parents.get(place.nodes[0])
    if not isinstance(parent, ast.expr) or isinstance(
        parent, ast.FormattedValue | Interpolation | ast.Slice
    ):
        return code
    around, text = piece_of(place.file, parent), place.file.text
    return _fitted(code, text[around.start : place.start], text[place.end : around.end])


def _fitted(code: str, before: str, after: str) -> str:
    bare, safe = (_meaning(f"{before}{text}{after}") for text in (code, f"({code})"))
    return code if safe in (bare, None) else f"({code})"


def _meaning(code: str) -> str | None:
    try:
        return ast.dump(parse(code))
    except SyntaxError:
        return None


def _context(whole: Piece, core: Piece) -> str:
    """What stands around a core, such as `.lower()` or `sorted(…)`."""
    is_at_an_end = whole.start == core.start or whole.end == core.end
    return whole.around(core, "" if is_at_an_end else "…")


def _around(whole: Piece, core: Piece) -> set[str]:
    """The variables and numbers around a core."""
    return {one.text for one in variables(whole) if not core.start <= one.start < core.end}
