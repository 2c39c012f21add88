"""Tells whether prose, such as the message of a check, names a value."""

import ast
import re

from fixers.parsing import parse_expression, unparse
from fixers.syntax.names import last_name
from fixers.syntax.words import words

_SYNONYMS = {
    "float64": ("fp64", "double"),
    "float32": ("fp32",),
    "float16": ("fp16",),
    "bfloat16": ("bf16",),
    "str": ("string",),
    "int": ("integer",),
    "bool": ("boolean",),
}


def spoken(code: ast.AST | str) -> str:
    """A member, type or predicate as prose would call it."""
    node = parse_expression(code) if isinstance(code, str) else code
    if isinstance(node, ast.Constant):
        return str(node.value)
    return re.sub(r"^_*(?:is|has|uses)_", "", last_name(node) or unparse(node))


def mentions(text: str, name: str) -> bool:
    """Whether prose names a state, in any letter case, plural or common abbreviation."""
    said = f" {' '.join(words(text))} "
    forms = (" ".join(words(name)), *_SYNONYMS.get(name, ()))
    return any(form and re.search(rf" {re.escape(form)}s? ", said) for form in forms)
