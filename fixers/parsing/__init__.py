"""The one home for turning source into `ast` trees and back, for syntax up to Python 3.14.

What the bot's own Python refuses is found (`tokens`), masked, parsed apart and put back into the
tree (`trees`, `pieces`). So CPython's parser still reads every expression and statement.
"""

from fixers.parsing.compiler import compile_module, unbound_globals
from fixers.parsing.nodes import Interpolation, TemplateStr, type_parameters
from fixers.parsing.tokens import comments
from fixers.parsing.trees import parse_expression, parse_module
from fixers.parsing.writing import unparse

__all__ = [
    "Interpolation",
    "TemplateStr",
    "comments",
    "compile_module",
    "parse_expression",
    "parse_module",
    "type_parameters",
    "unbound_globals",
    "unparse",
]
