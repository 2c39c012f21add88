"""Widens an `isinstance` test by one type."""

import ast
import builtins
from collections.abc import Iterator

from fixers.assertion.accepted import literal_behind, other_users
from fixers.assertion.clauses import Clause
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import SubjectValue
from fixers.proposal import Edit
from fixers.syntax.classes import ancestry, as_class
from fixers.syntax.commas import add_member
from fixers.syntax.declining import Decline
from fixers.syntax.imports import reference
from fixers.syntax.names import Definition, find, last_name, resolve

_STANDS_IN_FOR = {
    "sequence": {"Tensor", "deque", "frozenset", "list", "ndarray", "range", "set", "tuple"},
    "set": {"frozenset", "list", "set", "tuple"},
    "mapping": {"Counter", "MappingProxyType", "OrderedDict", "defaultdict", "dict"},
    "bytes": {"bytearray", "bytes", "memoryview"},
    "path": {"str"},
    "text": {"Path", "PathLike", "PurePath"},
    "integer": {"float", "int"},
    "real": {"float"},
}
"""The accepted types that a value of each family can plausibly replace."""
_ARRAYS = {"numpy.ndarray", "torch.Tensor"}
_PUBLIC_NAMES = {
    **dict.fromkeys(("int32", "int64"), ("numpy", "integer")),
    "float32": ("numpy", "floating"),
    "PosixPath": ("pathlib", "Path"),
    "WindowsPath": ("pathlib", "Path"),
    "mappingproxy": ("types", "MappingProxyType"),
}


def widen(context: CheckContext, clause: Clause) -> Iterator[Option]:
    assert clause.allowed
    subject = context.subject(clause)
    if clause.denies:
        return
    accepted = context.accepted(clause)
    if subject.family == "none":
        text = "None"
        edits = [context.also(clause, f"{clause.about} is None", f"{clause.about} is not None")]
    else:
        text, edits = _add_type(context, clause, subject)
    yield Option(
        clause,
        tuple(edits),
        text,
        frozenset({text}),
        tuple(found.node for found in accepted),
        frozenset({"Optional"} if subject.family == "none" else ()),
        "every other type",
        None
        if _is_related_type(context, subject, accepted)
        else f"`{text}` is unlike the accepted types",
    )


def _add_type(
    context: CheckContext, clause: Clause, subject: SubjectValue
) -> tuple[str, list[Edit]]:
    assert clause.allowed
    (file, node), named = literal_behind(context.check, context.source, clause.allowed)
    if named and (other_users(context.source, clause, named) or not isinstance(node, ast.Tuple)):
        file, node = context.check.file, clause.allowed
    assert isinstance(node, ast.expr)
    module, name = _PUBLIC_NAMES.get(subject.type, (subject.module, subject.type))
    is_nameless = module == "builtins" and not hasattr(builtins, name)
    spelt = (
        None if is_nameless or "<" in name else reference(context.source, file, node, module, name)
    )
    if spelt is None:
        raise Decline(
            f"The check at {context.check.place} rejects a `{name}`, which has no name to add."
        )
    text, imports = spelt
    if isinstance(node, ast.Tuple):
        edit = add_member(file, node, text)
    elif isinstance(node, ast.BinOp):
        edit = file.replace(node, f"{file.code(node)} | {text}")
    else:
        edit = file.replace(node, f"({file.code(node)}, {text})")
    return text, [edit, *imports]


def _is_related_type(
    context: CheckContext, subject: SubjectValue, accepted: list[Definition]
) -> bool:
    """Whether the type is of an accepted one's family, or shares a base or a method with one."""
    names = {last_name(found.node) for found in accepted}
    if names & _STANDS_IN_FOR.get(subject.family, set()):
        return True
    is_array = not _ARRAYS.isdisjoint(subject.lineage)
    if is_array and names & {"Tensor", "list", "ndarray", "tuple"}:
        return True
    own = as_class(find(context.source, f"{subject.module}.{subject.type}"))
    line = ancestry(context.source, own) if own else []
    offered = {name for cls in line for name in cls.members}
    for other in filter(None, (as_class(resolve(context.source, *found)) for found in accepted)):
        public = {name for name in other.members if not name.startswith("_")}
        is_parent = other != own and own in ancestry(context.source, other)
        shares_base = bool(set(line) & set(ancestry(context.source, other)))
        if not is_parent and (shares_base or (public & offered)):
            return True
    return False
