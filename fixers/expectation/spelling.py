"""Writes a value that the test did not hold before, in the style of its file."""

import ast
import json

from fixers.expectation.origins import Written
from fixers.expectation.values import Operand, bracketed
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import string_like
from fixers.syntax.declining import Decline
from fixers.syntax.imports import reference
from fixers.wording import quoted


def is_json(file: SourceFile) -> bool:
    return file.path.endswith(".json")


def spell(value: Operand, at: Written, source: Source, imports: list[Edit]) -> str:
    """The code for `value` at a place. Adds to `imports` the edits that it needs."""

    def inner(item: Operand) -> str:
        return spell(item, at, source, imports)

    if value.shape == "scalar":
        return _scalar(value, at)
    if value.shape == "dict":
        pairs = zip(value.keys, value.items, strict=True)
        return bracketed("dict", [f"{inner(key)}: {inner(item)}" for key, item in pairs])
    if value.shape in ("list", "tuple", "set"):
        return bracketed(value.shape, [inner(item) for item in value.items])
    name = value.text if value.shape == "name" else "call" if value.type == "_Call" else value.type
    is_plain = value.shape in ("name", "object") and "<" not in name and not is_json(at.file)
    if not (is_plain and (found := reference(source, at.file, at.node, value.module, name))):
        raise Decline(f"The new value, {quoted(value.code, 80)}, cannot be written as a literal.")
    imports += found[1]
    if value.shape == "name":
        return found[0]
    by_position = value.module == "datetime"
    arguments = [
        inner(item) if by_position or key.type == "int" else f"{key.scalar}={inner(item)}"
        for key, item in zip(value.keys, value.items, strict=True)
    ]
    return f"{found[0]}({', '.join(arguments)})"


def _scalar(value: Operand, at: Written) -> str:
    if value.text == "nan":
        raise Decline("The product now gives `nan`, which is a fault rather than a new value.")
    if is_json(at.file):
        return json.dumps(value.scalar, ensure_ascii=at.file.text.isascii())
    if value.text in ("inf", "-inf"):
        return f'float("{value.text}")'
    if not isinstance(value.scalar, str):
        return value.text
    nearby = (n for around in (at.node, *at.file.ancestors(at.node)) for n in ast.walk(around))
    strings = (n for n in nearby if isinstance(n, ast.Constant) and isinstance(n.value, str))
    return string_like(at.file, next(strings, None), value.scalar)
