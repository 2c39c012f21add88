"""The nodes of newer syntax, named and shaped as in Python 3.14, whichever Python the bot runs on.

`ast.walk`, `ast.dump` and visitors treat them as any other. `ast.unparse` and `compile` do not.
"""

import ast
import sys
from typing import Any


class Newer(ast.AST):
    """Marks a node that the bot's own Python did not make."""


def _node(name: str, base: type[ast.AST], *fields: str) -> Any:
    names = tuple(dict.fromkeys((*base._fields, *fields)))
    # A default of None is how `ast.dump` knows to leave a field out.
    optional = dict.fromkeys({"bound", "default_value", "format_spec"}.intersection(fields))
    members = {"_fields": names, "_attributes": ast.expr._attributes, "__module__": __name__}
    return type(name, tuple(dict.fromkeys((base, Newer))), members | optional)


FunctionDef = _node("FunctionDef", ast.FunctionDef, "type_params")
AsyncFunctionDef = _node("AsyncFunctionDef", ast.AsyncFunctionDef, "type_params")
ClassDef = _node("ClassDef", ast.ClassDef, "type_params")
TypeAlias = _node("TypeAlias", ast.stmt, "name", "type_params", "value")
TypeVar = _node("TypeVar", Newer, "name", "bound", "default_value")
TypeVarTuple = _node("TypeVarTuple", Newer, "name", "default_value")
ParamSpec = _node("ParamSpec", Newer, "name", "default_value")
JoinedStr = _node("JoinedStr", ast.JoinedStr)
FormattedValue = _node("FormattedValue", ast.FormattedValue)

if sys.version_info >= (3, 14):
    TemplateStr, Interpolation = ast.TemplateStr, ast.Interpolation
else:

    class TemplateStr(ast.expr, Newer):
        _fields = ("values",)
        values: list[ast.expr]

    class Interpolation(ast.expr, Newer):
        _fields = ("value", "str", "conversion", "format_spec")
        value: ast.expr
        format_spec: ast.expr | None = None


STARS = {TypeVar: "", TypeVarTuple: "*", ParamSpec: "**"}


def type_parameters(node: ast.AST) -> list[Any]:
    """Those of a generic function, class or `type` statement."""
    return getattr(node, "type_params", [])
