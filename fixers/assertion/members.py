"""Widens a membership test or an equality by one member."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import replace

from fixers.analysis.widenings.handlers import key
from fixers.assertion.accepted import literal_behind, other_users
from fixers.assertion.clauses import Clause
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import SubjectValue
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.syntax.calls import string_like
from fixers.syntax.commas import Collection, add_member, remove_item
from fixers.syntax.declining import Decline
from fixers.syntax.imports import reference
from fixers.syntax.names import (
    Definition,
    bindings,
    dotted,
    module_name,
    qualified,
    resolve,
    resolve_at,
)
from fixers.syntax.words import words
from fixers.wording import listed

_DOTTED = re.compile(r"[A-Za-z_][\w.]*")


def widen(context: CheckContext, clause: Clause) -> Iterator[Option]:
    assert clause.allowed
    subject = context.subject(clause)
    if subject.family == "bool" or (subject.text == "None" and clause.denies):
        return
    literal, named = literal_behind(context.check, context.source, clause.allowed)
    if clause.denies:
        yield from _remove_from_refused(clause, subject, literal) if not named else ()
    elif clause.form == "equal":
        yield from [_option(context, clause, subject)] if _is_fixed(context, clause.allowed) else ()
    elif isinstance(literal.node, Collection) and literal.node.elts:
        others = other_users(context.source, clause, named) if named else {}
        if all(others.values()) and not literal.file.is_test:
            shared = (f"The checks at {listed(others)} use the same set.",) if others else ()
            yield replace(_option(context, clause, subject, literal), doubts=shared)
        if others:
            note = f"`{unparse(clause.allowed)}` stays as it is for {listed(others)}."
            local = _option(context, clause, subject)
            yield replace(local, notes=(note,), is_fallback=all(others.values()))


def _option(
    context: CheckContext,
    clause: Clause,
    subject: SubjectValue,
    collection: Definition | None = None,
) -> Option:
    """Add the value to `collection`, or else to this one clause."""
    home = collection or Definition(context.check.file, clause.node)
    accepted = context.accepted(clause)
    text, imports = spell(context, subject, home, accepted)
    if isinstance(home.node, Collection):
        edit = add_member(home.file, home.node, text)
    else:
        edit = _locally(context, clause, text)
    admits = frozenset({label(subject, text)})
    return Option(
        clause,
        (edit, *imports),
        text,
        admits,
        tuple(found.node for found in accepted),
        frozenset({subject.text} if subject.is_literal else ()),
        context.remainder(subject, admits),
        _why_suspect(subject, text, accepted),
    )


def label(subject: SubjectValue, text: str) -> str:
    return f"{subject.type.rpartition('.')[2]}.{subject.member}" if subject.member else text


def _is_fixed(context: CheckContext, node: ast.expr) -> bool:
    """Whether an expression is a constant. An equality of two variables is never widened."""
    name = dotted(node)
    if name is None:
        return isinstance(node, ast.Constant)
    found = resolve_at(context.source, context.check.file, node, name.partition(".")[0])
    is_global = bool(found and not found.file.function_at(getattr(found.node, "lineno", 0)))
    return is_global or bool(qualified(context.check.file, node)) or hasattr(builtins, name)


def _locally(context: CheckContext, clause: Clause, text: str) -> Edit:
    file, node = context.check.file, clause.node
    assert isinstance(node, ast.Compare) and clause.subject and clause.allowed
    subject, by_identity = file.code(clause.subject), isinstance(node.ops[0], ast.Is | ast.IsNot)
    if clause.form == "equal" and len(context.alike(clause)) == 1 and text != "None":
        operator = "in" if clause.wanted else "not in"
        if not isinstance(clause.subject, ast.NamedExpr | ast.BoolOp | ast.IfExp):
            return file.replace(node, f"{subject} {operator} ({file.code(clause.allowed)}, {text})")
    equal, unequal = ("is", "is not") if by_identity or text == "None" else ("==", "!=")
    return context.also(clause, f"{subject} {equal} {text}", f"{subject} {unequal} {text}")


def spell(
    context: CheckContext, subject: SubjectValue, at: Definition, accepted: list[Definition]
) -> tuple[str, list[Edit]]:
    """The code for the value, in the style of the accepted ones, with any import it needs."""
    owners = {
        dotted(m.node.value)
        for m in accepted
        if isinstance(m.node, ast.Attribute) and m.file is at.file
    }
    names = [name for name in subject.names if name.rpartition(".")[0] in owners]
    if names and (len(names) == 1 or not subject.is_literal):
        return names[0], []
    found: tuple[str, list[Edit]] | None = None
    if subject.member or subject.family == "class":
        name = ".".join(filter(None, [subject.type, subject.member]))
        found = reference(context.source, at.file, at.node, subject.module, name)
    elif subject.is_literal:
        found = _constant_for(context, subject, at, accepted) or (_literal(subject, accepted), [])
    elif subject.text.startswith(f"{subject.module}.") and _DOTTED.fullmatch(subject.text):
        found = reference(context.source, at.file, at.node, *subject.text.rsplit(".", 1))
    if found is None:
        place = context.check.place
        raise Decline(f"The check at {place} rejects `{subject.text}`, which has no name to add.")
    return found


def _literal(subject: SubjectValue, accepted: list[Definition]) -> str:
    value = ast.literal_eval(subject.text) if subject.family == "text" else None
    if isinstance(value, str) and accepted:
        return string_like(accepted[-1].file, accepted[-1].node, value)
    return subject.text


def _constant_for(
    context: CheckContext, subject: SubjectValue, at: Definition, accepted: list[Definition]
) -> tuple[str, list[Edit]] | None:
    """The named constant with this value that is defined beside the accepted ones."""
    for model in accepted:
        found = resolve(context.source, *model) if isinstance(model.node, ast.Name) else None
        if not found:
            continue
        scope = found.file.parents[found.node]
        equal = [
            name
            for name, (*_, node) in bindings(scope).items()
            if (value := Definition(found.file, node).value) and unparse(value) == subject.text
            if subject.family == "text" or set(words(name)) & set(words(unparse(model.node)))
        ]
        if len(equal) == 1:
            module = module_name(context.source, found.file.path)
            return reference(context.source, at.file, at.node, module, equal[0])
    return None


def _why_suspect(subject: SubjectValue, text: str, accepted: list[Definition]) -> str | None:
    if subject.is_literal and (text == "None" or not _DOTTED.fullmatch(text)):
        return f"`{text}` is a bare value, which any slip can produce"
    if subject.member or subject.is_literal:
        return None
    # Code that is written for some types or dtypes works for others of their kind.
    names = [key(text), *(key(found.node) for found in accepted)]
    kind, *kinds = (re.sub(r"^b(?=float)|\d.*", "", name) for name in names)
    is_dtype = "dtype" in subject.type.lower()
    is_unlike = kind not in kinds if is_dtype else kind in ("NoneType", "bool", "str")
    return f"`{text}` is unlike the accepted types" if is_unlike else None


def _remove_from_refused(
    clause: Clause, subject: SubjectValue, literal: Definition
) -> Iterator[Option]:
    """Take the value off a list of refused ones that holds others too."""
    if not (isinstance(literal.node, Collection) and clause.form == "member"):
        return
    items = literal.node.elts
    own = [item for item in items if unparse(item) in (subject.text, *subject.names)]
    if len(own) == 1 and len(items) > 1:
        file, text = literal.file, literal.file.code(own[0])
        rest = [item for item in items if item is not own[0]]
        edit = remove_item(file, items, file.span(literal.node)[0] + 1, own[0])
        if len(rest) == 1 and isinstance(literal.node, ast.Tuple):
            edit = file.replace(literal.node, f"({file.code(rest[0])},)")
        yield Option(
            clause,
            (edit,),
            text,
            frozenset({label(subject, text)}),
            still_rejects=listed(map(unparse, rest)),
            needs_evidence=f"the check refuses `{text}` by name",
        )
