"""Lists settings with their defaults and meanings, from the classes that define them."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fixers.parsing import parse_module, unparse


class Setting(NamedTuple):
    name: str
    default: Any
    meaning: str


def settings_of(model: type[BaseModel]) -> Iterator[Setting]:
    """A setting's meaning is the docstring below it."""
    (definition,) = parse_module(textwrap.dedent(inspect.getsource(model))).body
    meanings = {
        unparse(field.target): " ".join(str(below.value.value).split())
        for field, below in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign)
        and isinstance(below, ast.Expr)
        and isinstance(below.value, ast.Constant)
    }
    for name, field in model.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        yield Setting(name, default, meanings.get(name, ""))


def as_toml(value: object) -> str:
    """Strings, numbers, booleans and lists of them are spelt in TOML as in JSON."""
    return json.dumps(to_jsonable_python(value), ensure_ascii=False)
