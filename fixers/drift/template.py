"""Turns a rule's expression into source text, with a use's own arguments filled in."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence

from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.names import dotted
from fixers.syntax.parentheses import fitted, parse

BoundArgs = Mapping[str, Sequence[ast.expr | ast.keyword]]
"""What each parameter stands for: nothing if it is not passed, and several for `*args`."""


class CannotRewrite(Exception):
    """A use has a form that its rule cannot rewrite."""


class _TemplateFolder(ast.NodeTransformer):
    """Folds the conditions that literal arguments decide, and drops what is not passed."""

    def __init__(self, bound: BoundArgs) -> None:
        self._bound = bound

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        decided = self._truth(node.test)
        if decided is None:
            if isinstance(node.orelse, ast.Constant) and node.orelse.value is ...:
                node.orelse = ast.Constant(None)
            return self.generic_visit(node)
        chosen: ast.AST = self.visit(node.body if decided else node.orelse)
        return chosen

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.keywords = [item for item in node.keywords if not self._is_absent(item.value)]
        while node.args and self._is_absent(node.args[-1]):
            node.args.pop()
        return node

    def visit_List(self, node: ast.List) -> ast.AST:
        node.elts = [self.visit(item) for item in node.elts if not self._is_absent(item)]
        return node

    def _is_absent(self, node: ast.expr) -> bool:
        node = node.value if isinstance(node, ast.Starred) else node
        if isinstance(node, ast.Constant):
            return node.value is ...
        return isinstance(node, ast.Name) and not self._bound.get(node.id, True)

    def _truth(self, test: ast.expr) -> bool | None:
        """Of `name`, `name == literal` or `name in literals`, if the argument is a literal."""
        name = test.left if isinstance(test, ast.Compare) else test
        match self._bound.get(dotted(name) or ""), test:
            case [ast.Constant(value)], ast.Compare(ops=[ast.In()], comparators=[options]):
                return value in ast.literal_eval(options)
            case [ast.Constant(value)], ast.Compare(ops=[ast.Eq()], comparators=[other]):
                return bool(value == ast.literal_eval(other))
            case [ast.Constant(value)], ast.Name():
                return bool(value)
        return None


def render(
    template: str,
    bound: BoundArgs,
    code_of: Callable[[ast.expr | ast.keyword], str],
    spell: Callable[[str], str],
    quote: str,
) -> str:
    """`template` with its parameters written by `code_of`, and its full names by `spell`."""
    text = unparse(_TemplateFolder(bound).visit(parse(template)))
    expression = SourceFile("", text.replace("'", quote).encode())
    own = {
        n.id for n in expression.parents if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    own |= {
        "__file__",
        "__name__",
        "__path__",
        *(node.arg for node in expression.parents if isinstance(node, ast.arg)),
    }
    edits = []
    for node, parent in expression.parents.items():
        name = dotted(node)
        if not name or not isinstance(node, ast.expr) or name.partition(".")[0] in own:
            continue
        if name in bound:
            if not bound[name]:
                raise CannotRewrite
            items = ", ".join(map(code_of, bound[name]))
            if name in ("args", "kwargs") and isinstance(parent, ast.Starred | ast.keyword):
                edits.append(expression.replace(parent, items))
            elif isinstance(bound[name][0], ast.GeneratorExp) and _is_lone_argument(node, parent):
                edits.append(expression.replace(node, items[1:-1]))
            else:
                edits.append(expression.replace(node, fitted(items, node, parent)))
        elif name.partition(".")[0] not in bound and not isinstance(parent, ast.Attribute):
            edits.append(expression.replace(node, spell(name)))
    return expression.patched(edits).decode(errors="surrogateescape")


def _is_lone_argument(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.Call) and [*parent.args, *parent.keywords] == [node]


def usual_quote(file: SourceFile, line: int) -> str:
    """The quote for a new string at `line`: the file's commonest, unless an f-string has it."""
    formatted = re.search(r"\b[fF][rR]?(['\"])", file.lines[line - 1])
    if formatted:
        return "'" if formatted[1] == '"' else '"'
    plain = re.sub(r'""".*?"""|#[^\n]*', "", file.text, flags=re.DOTALL)
    return "'" if plain.count("'") > plain.count('"') else '"'
