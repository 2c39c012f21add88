"""Reads the value that a real class gives an attribute by default."""

import ast
import builtins
import copy

from fixers.analysis.fakes import Fake
from fixers.parsing import parse_expression, unparse
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.calls import argument, parameters
from fixers.syntax.classes import Class, is_property, is_self, self_uses, statements
from fixers.syntax.declining import Decline
from fixers.syntax.imports import add_import, reference, spelling
from fixers.syntax.names import (
    Definition,
    bindings_at,
    imported_name,
    last_name,
    module_name,
    resolve_at,
)

# The conditions that are decided once the defaults are filled in.
_TRUE = ("None is None", "True")
_FALSE = ("None is not None", "None", "False")


def default_for(source: Source, real: Class, name: str, fake: Fake) -> tuple[str, list[Edit]]:
    """The default as code for the fake's file, with the imports that it needs."""
    written = _default_expression(real, name)
    if written is None:
        raise Decline(
            f"A fake of `{real.name}` lacks `{name}`, for which the real class has no default."
        )
    rewriter = _DefaultRewriter(source, real, name, fake, written)
    text = unparse(rewriter.visit(copy.deepcopy(written)))
    is_one_line = written in real.file.parents and written.lineno == written.end_lineno
    is_verbatim = is_one_line and text == unparse(written)
    return real.file.code(written) if is_verbatim else text, rewriter.imports


def method_for(real: Class, name: str, fake: Fake, is_result_unused: bool) -> str:
    """A copy of a real method that does nothing, or only returns what the fake can."""
    method = copy.deepcopy(real.method(name))
    assert method
    method.returns, method.body = None, statements(method) or [ast.Pass()]
    if is_result_unused and fake.real is None:
        method.body = [ast.Pass()]
    for parameter in (node for node in ast.walk(method.args) if isinstance(node, ast.arg)):
        parameter.annotation = None
    names = {node.id for node in ast.walk(method) if isinstance(node, ast.Name)}
    is_plain = [type(statement) for statement in method.body] in ([ast.Pass], [ast.Return])
    if not (
        is_plain
        and names <= {*parameters(method), *vars(builtins)}
        and all(use.attr in fake.attributes for use in self_uses(method))
    ):
        raise Decline(
            f"`{fake.type}` lacks `{real.name}.{name}`: only its author can say how to fake that."
        )
    return unparse(method)


def _default_expression(real: Class, name: str) -> ast.expr | None:
    for init in filter(None, map(real.method, ("__init__", "__post_init__"))):
        for use in self_uses(init):
            if use.attr == name and isinstance(use.ctx, ast.Store):
                return Definition(real.file, real.file.parents[use]).value
    if method := real.method(name):
        match statements(method):
            case [ast.Return(value)] if is_property(method):
                return value
            case [ast.Return(ast.Constant() as value)] if len(parameters(method)) == 1:
                return parse_expression(f"lambda: {unparse(value)}")
        return None
    value = Definition(real.file, real.members[name][-1]).value if name in real.members else None
    if isinstance(value, ast.Call) and last_name(value) in ("field", "Field"):
        factory = argument(value, "default_factory")
        if isinstance(factory, ast.Lambda):
            return factory.body
        if factory and last_name(factory) in ("list", "dict"):
            return ast.List([]) if last_name(factory) == "list" else ast.Dict([], [])
        return ast.Call(factory, [], []) if factory else argument(value, "default", 0)
    return value


class _DefaultRewriter(ast.NodeTransformer):
    """Rewrites an expression of the real class so that it means the same beside the fake."""

    def __init__(self, source: Source, real: Class, name: str, fake: Fake, at: ast.AST) -> None:
        self.source, self.real, self.name, self.fake = source, real, name, fake
        self.at = at if at in real.file.parents else real.node
        self.imports: list[Edit] = []

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._own(node.attr) if is_self(node.value) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        bound = bindings_at(self.real.file, self.at, node.id)
        if not bound and hasattr(builtins, node.id):
            return node
        init = self.real.method("__init__")
        if bound and isinstance(bound[0], ast.arg) and init and len(bound) == 1:
            default = parameters(init).get(node.id)
            if default is None or node.id in self.fake.attributes:
                return self._own(node.id)
            translated: ast.AST = self.visit(copy.deepcopy(default))
            return translated
        parents = self.real.file.parents
        statement = parents[bound[-1]] if bound and isinstance(bound[-1], ast.alias) else None
        if not bound or not isinstance(parents[statement or bound[-1]], ast.Module):
            raise self._unknown(node.id)
        return self._global(node.id, bound[-1])

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.BoolOp(ast.Or(), [ast.Constant(None), fallback]):
                return fallback
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        test = unparse(self.visit(copy.deepcopy(node.test)))
        if test not in _TRUE + _FALSE:
            return self.generic_visit(node)
        chosen: ast.AST = self.visit(node.body if test in _TRUE else node.orelse)
        return chosen

    def _own(self, attribute: str) -> ast.AST:
        """Another attribute: the fake's value for it, or else its default too."""
        value = self.fake.value_of(attribute)
        if value is not None and (self.fake.last or isinstance(value, ast.Constant | ast.Name)):
            is_set_before = self.fake.last and not isinstance(value, ast.Constant)
            return ast.Name(f"{self.fake.holder}.{attribute}") if is_set_before else value
        if attribute == self.name or attribute in self.fake.attributes:
            raise self._unknown(attribute)
        text, imports = default_for(self.source, self.real, attribute, self.fake)
        self.imports += imports
        return parse_expression(text)

    def _global(self, name: str, binding: ast.AST) -> ast.AST:
        file, home = self.fake.file, self.real.file
        module, attribute = module_name(self.source, home.path), name
        if isinstance(binding, ast.alias):
            found = resolve_at(self.source, home, binding, name)
            whole = imported_name(home, binding)
            module, _, attribute = whole.rpartition(".")
            if spelt := spelling(file, self.fake.node, whole):
                return ast.Name(spelt)
            if not module:
                self.imports += add_import(file, whole)
                return ast.Name(whole)
            if found and not isinstance(found.node, ast.Module):
                module = module_name(self.source, found.file.path)
        written = reference(self.source, file, self.fake.node, module, attribute)
        if written is None:
            raise self._unknown(name)
        self.imports += written[1]
        return ast.Name(written[0])

    def _unknown(self, name: str) -> Decline:
        return Decline(
            f"A fake of `{self.real.name}` lacks `{self.name}`. The real class takes it from "
            f"`{name}`, so only the test's author can say what it should be."
        )
