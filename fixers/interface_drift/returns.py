"""Compares what two versions of a function return, part by part."""

import ast
from typing import NamedTuple

from fixers.analysis.signatures import signature_of
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import as_class
from fixers.syntax.history import declared
from fixers.syntax.names import Function, bindings, dotted, own_nodes, resolve_at

WHOLE = ""


class Returned(NamedTuple):
    kind: str
    """`value`, `tuple`, `dict`, or the name of a class."""
    parts: dict[str, ast.expr]
    """By the code that selects each: `[0]`, `['key']`, `.field`, or `WHOLE`."""


class ResultChange(NamedTuple):
    old: Returned
    new: Returned
    moved: dict[str, str]
    """How each old part is selected now."""


def result_change(
    source: Source, file: SourceFile, before: Function, after: Function
) -> ResultChange | None:
    was, now = (returned(source, file, function) for function in (before, after))
    if len({one.kind for one in was}) != 1 or len({one.kind for one in now}) != 1:
        return None
    old, new = was[-1], now[-1]
    # A tuple of one is most often a stray comma, and a new order may be a slip too.
    is_resized = old.kind == "tuple" and len(old.parts) != len(new.parts)
    if (old.kind == new.kind and not is_resized) or [*new.parts] == ["[0]"]:
        return None
    moved: dict[str, set[str]] = {}
    for one, other in zip(was, now, strict=True) if len(was) == len(now) else [(old, new)]:
        for key, value in one.parts.items():
            same = [k for k, v in other.parts.items() if _forms(before, value) & _forms(after, v)]
            named = [k for k in other.parts if _word(k) in (_word(key), dotted(value)) and _word(k)]
            if found := same or named:
                moved[key] = moved.get(key, set(found)) & set(found)
    return ResultChange(old, new, {key: min(new) for key, new in moved.items() if len(new) == 1})


def returned(source: Source, file: SourceFile, function: Function) -> list[Returned]:
    """What each `return` gives, but for None."""
    values = (node.value for node in own_nodes(function) if isinstance(node, ast.Return))
    given = (value for value in values if value and unparse(value) != "None")
    return [parts_of(source, file, value) for value in given]


def parts_of(source: Source, file: SourceFile, value: ast.expr) -> Returned:
    match value:
        case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
            return Returned("tuple", {f"[{n}]": item for n, item in enumerate(items)})
        case ast.Dict(keys, items) if keys and all(isinstance(k, ast.Constant) for k in keys):
            selectors = [f"[{unparse(key)}]" for key in keys if key]
            return Returned("dict", dict(zip(selectors, items, strict=True)))
        case ast.Call(func, args, keywords) if file.tree and (name := dotted(func)):
            cls = as_class(resolve_at(source, file, file.tree, name))
            if cls and (init := cls.method("__init__") or signature_of(cls.node)):
                names = [name for name in parameters(init) if name != "self"]
                given = dict(zip(names, args, strict=False))
                given |= {item.arg: item.value for item in keywords if item.arg}
                fields = declared(cls.node)
                return Returned(cls.name, {f".{n}": v for n, v in given.items() if n in fields})
    return Returned("value", {WHOLE: value})


def _forms(function: Function, value: ast.expr) -> set[str]:
    """An expression, and for a variable that is set once, also what it is set to."""
    bound = bindings(function).get(dotted(value) or "", [])
    earlier = getattr(bound[0], "value", None) if len(bound) == 1 else None
    return {ast.dump(node) for node in (value, earlier) if node}


def _word(selector: str) -> str:
    word = selector.strip(".[]'")
    return word if word.isidentifier() else ""
