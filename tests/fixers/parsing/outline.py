"""A tree as JSON, the same on any Python. As a script, gives those of the texts on its input."""

import ast
import json
import sys


def outline(node, placed=True):
    if isinstance(node, list):
        return [outline(item, placed) for item in node]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {
        name: outline(value, placed)
        for name, value in ast.iter_fields(node)
        # An interpolation's `str` is its spelling.
        if value not in (None, []) and (placed or name != "str")
    }
    return [type(node).__name__, fields, [getattr(node, at) for at in node._attributes if placed]]


def outlines(text):
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return None
    return [outline(tree), outline(tree, placed=False)]


if __name__ == "__main__":
    json.dump([outlines(text) for text in json.load(sys.stdin)], sys.stdout)
