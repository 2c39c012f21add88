"""Learns from the calls that a commit rewrote how to rewrite those that it missed."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

from fixers.analysis.expected import outermost_expressions
from fixers.interface_drift.carrying import MovedCode, carried
from fixers.interface_drift.context import FailureContext
from fixers.lab import Commit
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import unpacks
from fixers.syntax.names import Definition, last_name, qualified
from fixers.syntax.parentheses import fitted

_CALLEE = "()"
_RECEIVER = "."


@dataclass(frozen=True)
class Migration:
    """A call, and the expression that a commit put in its place."""

    before: SourceFile
    old: ast.Call
    after: SourceFile
    new: ast.expr

    def applied(
        self, context: FailureContext, file: SourceFile, call: ast.Call, names: Sequence[str]
    ) -> MovedCode | None:
        """`call` rewritten in the same way. `names` are the former positional parameters."""
        theirs, ours = _slots(self.before, self.old, names), _slots(file, call, names)
        if unpacks(call) or unpacks(self.old) or ours.keys() - theirs.keys():
            return None
        kept = {ast.dump(node) for node in ast.walk(self.new)}
        holes: dict[str, str] = {}
        for slot, value in theirs.items():
            key, own = ast.dump(value), ours.get(slot)
            if key in kept:
                if own is None or holes.setdefault(key, file.code(own)) != file.code(own):
                    return None
            # What the commit dropped or converted tells nothing about another value.
            elif slot != _CALLEE and (own is None or ast.dump(own) != key):
                return None
        origin, target = Definition(self.after, self.new), Definition(file, call)
        return carried(context.source, self.after.code(self.new), origin, target, holes)


def migrated(
    context: FailureContext,
    examples: Sequence[Migration],
    file: SourceFile,
    call: ast.Call,
    names: Sequence[str] = (),
) -> list[Edit]:
    """The edits, if all the examples that fit the call agree."""
    found = {code for one in examples if (code := one.applied(context, file, call, names))}
    if len({code.text for code in found}) != 1:
        return []
    text, imports = found.pop()
    text = fitted(text, call, file.parents[call])
    return [file.replace(call, text, context.role(file, call)), *imports]


def migrations(context: FailureContext, commit: Commit, name: str) -> list[Migration]:
    """How `commit` rewrote calls of `name`."""
    return [
        Migration(before, call, after, new)
        for before, after in context.versions(commit, name)
        if f"{name}(" in before.text
        for old_root, new_root in replaced_expressions(before, after, f"{name}(")
        for call in ast.walk(old_root)
        if isinstance(call, ast.Call) and last_name(call) == name
        if (new := counterpart(old_root, new_root, call)) and ast.dump(new) != ast.dump(call)
    ]


def replaced_expressions(
    before: SourceFile, after: SourceFile, holding: str
) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The outermost expressions with the text `holding`, each with the one that replaced it."""
    old, new = outermost_expressions(before), outermost_expressions(after)
    was, now = ([unparse(node) for node in side] for side in (old, new))
    for tag, i, i_end, j, j_end in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        for at in range(i, i_end) if tag == "replace" else ():
            if holding in was[at] and was[at] not in now[j:j_end]:
                for match in get_close_matches(was[at], now[j:j_end], 1, 0.5):
                    yield old[at], new[now.index(match, j)]


def counterpart(old: ast.AST, new: object, part: ast.AST) -> ast.expr | None:
    """What stands in `new` where `part` stands in `old`."""
    if old is part:
        return new if isinstance(new, ast.expr) else None
    for field, value in ast.iter_fields(old) if type(old) is type(new) else ():
        ours, theirs = (v if isinstance(v, list) else [v] for v in (value, getattr(new, field)))
        for one, other in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
            if isinstance(one, ast.AST) and part in ast.walk(one):
                return counterpart(one, other, part)
    return None


def _slots(file: SourceFile, call: ast.Call, names: Sequence[str]) -> dict[str, ast.expr]:
    slots = {names[n] if n < len(names) else str(n): value for n, value in enumerate(call.args)}
    slots |= {item.arg or "": item.value for item in call.keywords}
    if isinstance(call.func, ast.Attribute) and not qualified(file, call.func):
        return slots | {_RECEIVER: call.func.value}
    return slots | {_CALLEE: call.func}
