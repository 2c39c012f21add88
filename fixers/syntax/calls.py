"""Reads and edits the arguments of calls and the names of definitions."""

import ast
import re

from fixers.proposal import REQUIRED, Edit, Role
from fixers.source import SourceFile
from fixers.syntax.classes import decorators
from fixers.syntax.commas import append_item, extent, remove_item
from fixers.syntax.names import Function


def arguments(call: ast.Call) -> list[ast.expr | ast.keyword]:
    """A call's arguments in source order."""
    every: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    return sorted(every, key=lambda item: (item.lineno, item.col_offset))


def keyword(call: ast.Call, name: str) -> ast.keyword | None:
    return next((item for item in call.keywords if item.arg == name), None)


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    """What a call passes for a parameter, by keyword or at `position`."""
    if named := keyword(call, name):
        return named.value
    if position is None or not 0 <= position < len(call.args):
        return None
    shifted = any(isinstance(item, ast.Starred) for item in call.args[: position + 1])
    return None if shifted else call.args[position]


def parameters(function: Function | ast.Lambda) -> dict[str, ast.expr | None]:
    """Each named parameter's default, positional ones first."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    required: list[ast.expr | None] = [None] * (len(positional) - len(args.defaults))
    defaults = [*required, *args.defaults, *args.kw_defaults]
    return {a.arg: d for a, d in zip([*positional, *args.kwonlyargs], defaults, strict=True)}


def _opening(file: SourceFile, call: ast.Call) -> int:
    return file.text.index("(", file.span(call.func)[1]) + 1


def add_argument(file: SourceFile, call: ast.Call, text: str, role: Role = REQUIRED) -> Edit:
    """Add a last argument, such as `strict=True`."""
    items, opening = arguments(call), _opening(file, call)
    if items and file.span(items[0])[0] < opening:
        # A lone generator shares the call's parentheses.
        return file.replace(items[0], f"({file.code(items[0])}, {text})", role)
    return append_item(file, items, opening, text, role)


def name_argument(
    file: SourceFile, call: ast.Call, value: ast.expr, name: str, role: Role = REQUIRED
) -> Edit:
    """Turn a positional argument into a keyword one."""
    start = extent(file, value, _opening(file, call))[0]
    return file.edit(start, start, f"{name}=", role)


def remove_argument(
    file: SourceFile, call: ast.Call, item: ast.expr | ast.keyword, role: Role = REQUIRED
) -> Edit:
    return remove_item(file, arguments(call), _opening(file, call), item, role)


def rename(file: SourceFile, node: ast.AST, new: str, role: Role = REQUIRED) -> Edit:
    """Change just the name in a definition, attribute, keyword, parameter, import or `Name`."""
    match node:
        case ast.FunctionDef(old) | ast.AsyncFunctionDef(old) | ast.ClassDef(old):
            header = re.compile(r"(?:async|def|class|\s|\\)*?(?:def|class)[\s\\]+")
            start = next(header.finditer(file.text, file.span(node)[0])).end()
        case ast.Attribute(attr=old):
            start = file.span(node)[1] - len(old)
        case ast.keyword(arg=str(old)) | ast.arg(old) | ast.alias(old) | ast.Name(old):
            start = file.span(node)[0]
        case _:
            raise TypeError(f"{type(node).__name__} has no name")
    return file.edit(start, start + len(old), new, role)


def string_like(file: SourceFile, model: ast.AST | None, text: str) -> str:
    """A string literal, in the quotes of the literal `model` where `text` allows."""
    quote = "'" if isinstance(model, ast.expr) and file.code(model).endswith("'") else '"'
    plain = repr(text)[1:-1]
    return repr(text) if "'" in plain or '"' in plain else quote + plain + quote


def takes_self(file: SourceFile, function: Function | ast.Lambda) -> bool:
    """Whether a call through an instance fills the first parameter."""
    if isinstance(function, ast.Lambda) or "staticmethod" in decorators(function):
        return False
    return isinstance(file.parents.get(function), ast.ClassDef)


def positional(file: SourceFile, function: Function | ast.Lambda) -> list[str]:
    """The parameters that a caller can fill by position."""
    names = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)]
    return names[takes_self(file, function) :]


def unfilled(file: SourceFile, function: Function | ast.Lambda, call: ast.Call) -> list[str]:
    """The parameters that a call does not pass, optional ones included."""
    passed = {*positional(file, function)[: len(call.args)], *(k.arg for k in call.keywords)}
    names = list(parameters(function))[takes_self(file, function) :]
    return [name for name in names if name not in passed]


def unpacks(call: ast.Call) -> bool:
    """Whether `*` or `**` hides some of the arguments."""
    starred = any(isinstance(item, ast.Starred) for item in call.args)
    return starred or any(item.arg is None for item in call.keywords)


def accepts(file: SourceFile, function: Function, call: ast.Call) -> bool:
    """Whether the call's arguments can fit the function."""
    if unpacks(call):
        return True
    defaults = parameters(function)
    return (
        (bool(function.args.vararg) or len(call.args) <= len(positional(file, function)))
        and (bool(function.args.kwarg) or all(item.arg in defaults for item in call.keywords))
        and all(defaults[name] for name in unfilled(file, function, call))
    )
