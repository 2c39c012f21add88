"""The one home for turning Python source into `ast` trees, and back."""

from fixers.parsing.trees import parse_expression, parse_module, unparse

__all__ = ["parse_expression", "parse_module", "unparse"]
