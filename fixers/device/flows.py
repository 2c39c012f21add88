"""Follows chosen expressions, the seeds, through a function to the tensors that they meet."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from fixers.analysis.nodes import nodes_in
from fixers.device.odd_one import factory
from fixers.device.recording import Expression
from fixers.source import SourceFile
from fixers.syntax.calls import keyword
from fixers.syntax.names import (
    Function,
    dotted,
    last_name,
    own_nodes,
    qualified,
)

# These give no tensor, say where theirs goes, or take operands from any device.
ENDS_A_FLOW = {
    *("cpu", "cuda", "to", "type_as", "numpy", "tolist", "item", "size", "dim", "numel", "copy_"),
    *("pin_memory", "view_as", "expand_as", "tensor_split", "pack_padded_sequence", "append"),
}


class Flow(NamedTuple):
    """What a value is computed from."""

    seeds: frozenset[ast.expr] = frozenset()
    partner: str | None = None
    """A tensor that the function is given or computes, or `=` and the device that a draw names."""


@dataclass
class FlowReader:
    """Finds the operands, computed from seeds alone, that meet one of a function's tensors."""

    file: SourceFile
    is_seed: Callable[[Expression], bool]
    names: dict[str, Flow]
    tensors: set[str]
    """The names that the function uses as tensors."""
    found: dict[ast.expr, Flow] = field(default_factory=dict)

    def read(self, function: Function) -> dict[ast.expr, Flow]:
        for node in own_nodes(function):
            match node:
                case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                    names = target.elts if isinstance(target, ast.Tuple) else [target]
                    flow = self._of(value)
                    if isinstance(target, ast.Subscript):
                        self._of(target)
                    for name in filter(None, map(dotted, names)):
                        self._bind(name, flow, value)
                case ast.AugAssign(target, _, value):
                    self._joined([target, value])
                case ast.Return(ast.expr() as value) | ast.Expr(value) | ast.If(value):
                    self._of(value)
        return self.found

    def _bind(self, name: str, flow: Flow, value: ast.expr) -> None:
        is_placed = any(last_name(n) in ENDS_A_FLOW for n in nodes_in(value, ast.Call))
        is_made = any(factory(self.file, node) for node in ast.walk(value))
        if not any(flow) and name in self.tensors and not (is_placed or is_made):
            flow = Flow(partner=name)
        # The `None` of one branch leaves what another branch made.
        if not isinstance(value, ast.Constant):
            self.names[name] = flow

    def _of(self, node: ast.expr) -> Flow:
        if self.is_seed(Expression(self.file, node)):
            return Flow(frozenset([node]))
        match node:
            case ast.Attribute(value, "T" | "mT") | ast.UnaryOp(_, value):
                return self._of(value)
            case ast.Name() | ast.Attribute():
                return self.names.get(dotted(node) or "", Flow())
            case ast.Subscript(value, index):
                base = self._of(value)
                return self._joined([value, index]) if base.seeds else base
            case ast.BinOp() | ast.Compare():
                return self._joined(
                    [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
                )
            case ast.Call():
                return self._of_call(node)
            case ast.IfExp(test, yes, no):
                self._of(test)
                return self._joined([yes, no])
            case ast.BoolOp(_, values):
                return self._joined(values)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._of(child)
        return Flow()

    def _of_call(self, call: ast.Call) -> Flow:
        device, drawn = keyword(call, "device"), keyword(call, "generator")
        if device and (named := dotted(device.value)):
            owner = named.removesuffix(".device")
            partner = f"={named}" if owner in (named, "self") else owner
            if drawn and (seeds := self._of(drawn.value).seeds):
                self.found[drawn.value] = Flow(seeds, partner)
            return self.names.get(owner) or Flow(partner=partner)
        operands = [*call.args, *(named.value for named in call.keywords)]
        operands = [one for each in operands for one in getattr(each, "elts", [each])]
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else call.func
        is_torch = (qualified(self.file, call.func) or "").startswith("torch.")
        is_known = is_torch or any(self._of(receiver)) or any(self._of(call.func))
        if is_known and last_name(call) not in ENDS_A_FLOW:
            return self._joined([receiver, call.func, *operands])
        self._of(ast.Tuple(operands))
        return Flow()

    def _joined(self, operands: list[ast.expr]) -> Flow:
        flows = {node: self._of(node) for node in operands}
        partner = next((flow.partner for flow in flows.values() if flow.partner), None)
        if partner:
            self.found |= {n: Flow(flow.seeds, partner) for n, flow in flows.items() if flow.seeds}
            return Flow(partner=partner)
        return Flow(frozenset().union(*(flow.seeds for flow in flows.values())))
