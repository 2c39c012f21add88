"""Rewrites a statement that reads a tensor on the host as one that leaves it on the device."""

import ast
import re
from copy import deepcopy

from fixers.analysis.nodes import block_of, contains, nodes_in
from fixers.cuda_graph.shortcuts import guarded_work
from fixers.parsing import unparse
from fixers.problem import Frame
from fixers.source import SourceFile
from fixers.syntax.names import dotted, last_name
from fixers.syntax.parentheses import parse

_REDUCTIONS = ("item", "any", "all", "max", "min", "amax", "amin", "sum", "mean", "norm")
_SIZES = ("shape", "size", "dim", "ndim", "numel", "len", "dtype", "device")


def _built(template: str, **parts: ast.expr) -> ast.expr:
    return parse(template.format(**{name: f"({unparse(n)})" for name, n in parts.items()}))


class OnDevice(ast.NodeTransformer):
    """`frame` tells which variables hold tensors."""

    def __init__(self, frame: Frame) -> None:
        self._locals = {n: v.text for n, v in frame.locals.items() if v.type.startswith("torch.")}
        self._bound = set(frame.locals)

    def is_tensor(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return self._locals.get(node.id, "").startswith("tensor")
        if last_name(node) in _SIZES or (
            isinstance(node, ast.Compare) and contains(node, ast.Is, ast.IsNot)
        ):
            return False
        is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        inside = map(self.is_tensor, ast.iter_child_nodes(node))
        return (is_method and last_name(node) in _REDUCTIONS) or any(inside)

    def _rank(self, node: ast.expr) -> int | None:
        shape = re.match(r"tensor\(shape=\((.*?)\)", self._locals.get(dotted(node) or "", ""))
        return len(re.findall(r"\d+", shape[1])) if shape else None

    def _is_mask(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return bool(re.search("bool|True|False", self._locals.get(name, "")))
            case (
                ast.UnaryOp(ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.Compare()
            ):
                return True
        return last_name(node) in ("isnan", "isinf", "isfinite", "bool")

    def _aligned(self, mask: ast.expr, whole: ast.expr) -> ast.expr:
        """An index lines up with the first axes, and `where` with the last."""
        ranks = (self._rank(n) for n in nodes_in(mask, ast.Name))
        rank = max(filter(None, ranks), default=None)
        more = (self._rank(whole) or 0) - rank if rank else 0
        return _built(f"{{m}}[...{', None' * more}]", m=mask) if more > 0 else mask

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Attribute(value, "item"), []):
                return value
            case ast.Call(ast.Name("float" | "int" | "bool" as kind), [v]) if self.is_tensor(v):
                return _built(f"{{v}}.{'long' if kind == 'int' else kind}()", v=v)
            case ast.Call(ast.Name("max" | "min" as name), [a, b]) if self.is_tensor(node):
                a, b = (a, b) if self.is_tensor(a) else (b, a)
                return _built(f"{{a}}.clamp({'min' if name == 'max' else 'max'}={{b}})", a=a, b=b)
            case ast.Call(ast.Attribute(ast.Name("math"), name), [v]) if self.is_tensor(v):
                return _built(f"torch.{name}({{v}})", v=v)
            case ast.Call(ast.Attribute(ast.Subscript(x, m), "sum" | "mean" as how), [], []):
                if self._is_mask(m):
                    count = " / {m}.expand_as({x}).sum()" if how == "mean" else ""
                    total = "torch.where({m}, {x}, 0).sum()"
                    return _built(total + count, m=self._aligned(m, x), x=x)
        return self._made_in_place(node)

    def _made_in_place(self, node: ast.Call) -> ast.expr:
        """A copy from the host waits too."""
        match node:
            case ast.Call(ast.Attribute(ast.Call(made) as inner, "to"), [device], []):
                if (dotted(made) or "").startswith("torch.") and last_name(device) == "device":
                    inner.keywords.append(ast.keyword("device", device))
                    return self._made_in_place(inner)
            case ast.Call(ast.Attribute(owner, "tensor" | "new_tensor" as name), [value], named):
                if not isinstance(value, ast.List | ast.Tuple | ast.ListComp):
                    full = ast.Attribute(owner, name.replace("tensor", "full"))
                    return ast.Call(full, [ast.Tuple([]), value], named)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        is_read_out = last_name(node.slice) in ("item", "int") or self._rank(node.slice) == 0
        self.generic_visit(node)
        if not (is_read_out and self.is_tensor(node.slice)):
            return node
        # An index of no dimensions is read on the host.
        first = "[0]" if isinstance(node.ctx, ast.Load) else ""
        return _built(f"{{x}}[{{i}}.view(1)]{first}", x=node.value, i=node.slice)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_negation = isinstance(node.op, ast.Not) and self.is_tensor(node.operand)
        return ast.UnaryOp(ast.Invert(), _truth(node.operand)) if is_negation else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _where(node.test, node.body, node.orelse) if self.is_tensor(node.test) else node

    def rewritten(self, file: SourceFile, statement: ast.stmt) -> tuple[str, ast.stmt] | None:
        """The new code, and the last of the statements that it replaces."""
        block = block_of(file.parents[statement], statement)
        rest = block[block.index(statement) + 1 :]
        following = rest[:1]
        if isinstance(statement, ast.If) and (work := guarded_work(statement, rest, self._bound)):
            new = [self._unmasked(self.visit(deepcopy(step))) for step in work[0]]
            last = work[1]
        elif isinstance(statement, ast.If):
            is_exit = not statement.orelse and isinstance(statement.body[-1], ast.Return)
            others = following if is_exit else statement.orelse
            new = self._branchless(*deepcopy((statement.test, statement.body, others)))
            last = following[0] if is_exit and following else statement
        elif _stays_in_the_computation(statement):
            new, last = [self._unmasked(self.visit(deepcopy(statement)))], statement
        else:
            return None
        code = "\n".join(unparse(ast.fix_missing_locations(node)) for node in new)
        return (code, last) if new and code != unparse(statement) else None

    def _unmasked(self, statement: ast.stmt) -> ast.stmt:
        """A boolean index has a size that only the host can learn."""
        match statement:
            case ast.Assign([ast.Subscript(x, index) as part], value):
                pass
            case ast.AugAssign(ast.Subscript(x, index) as part, op, by):
                value = ast.BinOp(part, op, by)
            case _:
                return statement
        mask, *columns = getattr(index, "elts", [index])
        if not self._is_mask(mask):
            return statement
        rows = f"[{unparse(mask)}"
        whole = parse(unparse(value).replace(f"{rows}]", "").replace(f"{rows},", "[:,"))
        if columns:
            x = ast.Subscript(x, ast.Tuple([ast.Slice(), *columns]))
        template = "{x}.copy_(torch.where({m}, {whole}, {x}))"
        return ast.Expr(_built(template, x=x, m=self._aligned(mask, x), whole=whole))

    def _branchless(
        self, test: ast.expr, body: list[ast.stmt], others: list[ast.stmt]
    ) -> list[ast.stmt]:
        """Both branches are computed, so neither may do more than give one value."""
        *steps, last = (self.visit(statement) for statement in body)
        test, others = self.visit(test), [self.visit(statement) for statement in others]
        conditions = test.values if isinstance(getattr(test, "op", None), ast.And) else [test]
        plain = [one for one in conditions if not self.is_tensor(one)]
        if plain and len(plain) + 1 == len(conditions) and not others:
            inner = self._branchless(conditions[-1], body, [])
            return [ast.If(ast.BoolOp(ast.And(), plain), inner, [])] if inner else []
        if not others and (work := guarded_work(ast.If(test, [*steps, last], []), [], self._bound)):
            return list(map(self._unmasked, work[0]))
        targets = (getattr(step, "targets", [step])[0] for step in steps)
        if not all(isinstance(t, ast.Name) and t.id not in self._bound for t in targets):
            return []
        match last, others:
            case ast.Return(ast.expr() as ours), [ast.Return(ast.expr() as theirs)]:
                return [*steps, ast.Return(_where(test, ours, theirs))]
            case ast.Assign([ast.Name(name) as target], ours), []:
                return [*steps, ast.Assign([target], _where(test, ours, ast.Name(name)))]
            case ast.Assign([ast.Name(a) as target], ours), [ast.Assign([ast.Name(b)], theirs)]:
                return [*steps, ast.Assign([target], _where(test, ours, theirs))] * (a == b)
            case ast.AugAssign(ast.Name() as x, op, by), [] if self.is_tensor(x):
                new = _where(test, ast.BinOp(x, op, by), x)
                return [*steps, ast.Expr(_built("{x}.copy_({new})", x=x, new=new))]
        return []


def _truth(node: ast.expr) -> ast.expr:
    is_bool = isinstance(node, ast.Compare | ast.UnaryOp) or last_name(node) in (
        "any",
        "all",
        "bool",
    )
    return node if is_bool else _built("{v}.bool()", v=node)


def _where(test: ast.expr, yes: ast.expr, no: ast.expr) -> ast.expr:
    return _built("torch.where({t}, {a}, {b})", t=_truth(test), a=yes, b=no)


def _stays_in_the_computation(statement: ast.stmt) -> bool:
    """Whether no reader elsewhere would now get a tensor where it had a number."""
    match statement:
        case ast.Assign([ast.Attribute()]) | ast.AugAssign(ast.Attribute()):
            return False
        case ast.Assign([ast.Subscript(_, ast.Constant(str()))]):
            return False
        case ast.Return(value):
            return last_name(value) not in ("item", "float", "int", "bool")
        case ast.Expr(call):
            return (last_name(call) or "").endswith("_")
    return isinstance(statement, ast.Assign | ast.AugAssign)
