"""Tells which operand of a failed operation is unlike the others, by where each came from."""

import ast
from dataclasses import dataclass
from typing import Literal

from fixers.device.recording import Expression, Recording, Scope, Sight
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.calls import keyword, parameters
from fixers.syntax.names import bindings, dotted, last_name, qualified

Aspect = Literal["device", "dtype"]

FILLED = frozenset({"zeros", "ones", "empty", "full", "eye"})
"""The factories whose values lose nothing in a narrow dtype."""
_FACTORIES = FILLED | {
    *("arange", "linspace", "logspace", "tensor", "as_tensor", "asarray", "scalar_tensor"),
    *("rand", "randn", "randint", "randperm", "tril_indices", "triu_indices", "Generator"),
    *("hann_window", "hamming_window", "blackman_window", "bartlett_window", "kaiser_window"),
    *("fft.fftfreq", "fft.rfftfreq"),
}


def factory(file: SourceFile, node: ast.AST) -> str | None:
    """`zeros` for a call of `torch.zeros`, or of another function that takes `device`."""
    name = qualified(file, node.func) or "" if isinstance(node, ast.Call) else ""
    short = name.removeprefix("torch.")
    return short if short != name and short in _FACTORIES else None


def is_float(dtype: str) -> bool:
    return "float" in dtype


@dataclass
class Clash:
    """The operands that must become like the partner."""

    recording: Recording
    aspect: Aspect
    odd: list[Sight]
    partner: Sight

    @property
    def wanted(self) -> str:
        return self.of(self.partner)

    def of(self, sight: Sight) -> str:
        return sight.device if self.aspect == "device" else sight.dtype

    def alike(self, sight: Sight) -> list[Sight]:
        """What handed its device or dtype on to a value."""
        older = (self.recording.source(sight), *self.recording.inputs(sight))
        kinds = ("tensor", "module", sight.kind)
        return [s for s in older if s and s.kind in kinds and self.of(s) == self.of(sight)]

    def origins(self, sight: Sight) -> list[Sight]:
        """The values at which its device or dtype was settled."""
        seen = {sight.id}
        for one in (queue := [sight]):
            queue += [older for older in self.alike(one) if older.id not in seen]
            seen.update(older.id for older in self.alike(one))
        return [one for one in queue if not self.alike(one)]

    def firmness(self, origin: Sight) -> int:
        """0 if the product left it to a default, 1 if it named it, 2 if it copied it; else 3."""
        file, node = self.recording.at(origin)
        if file.is_test or origin.role != "op" or not isinstance(node, ast.Call):
            return 3
        if not (named := keyword(node, self.aspect)):
            inputs = self.recording.inputs(origin)
            if any(one.kind == "device" for one in inputs) and self.aspect == "device":
                return 2
            return int(any(one.kind == "tensor" for one in inputs))
        is_literal = not dotted(named.value) or qualified(file, named.value)
        if is_literal or (dotted(named.value) or "").isupper():
            return 1
        # A parameter that the caller leaves out names nothing.
        function = self.recording.at(origin).function
        default = parameters(function).get(dotted(named.value) or "") if function else None
        return 0 if default and origin.device == "cpu" and self.aspect == "device" else 2

    def is_written(self, sight: Sight) -> bool:
        """Whether the operation changes this operand, so that a copy of it will not do."""
        file, node = self.recording.at(sight)
        match file.parents[node]:
            case ast.Subscript(value, ctx=ast.Store()) | ast.AugAssign(value):
                return value is node
            case ast.Attribute(attr=name):
                return name.endswith("_")
            case ast.keyword("out"):
                return True
        return False

    def spelling(self, at: Expression, scope: Scope, like: Sight | None = None) -> str | None:
        """The best expression for the wanted value there: one that every call can evaluate."""
        function = at.function
        wanted = self.of(like or self.partner)
        if function is None:
            return None
        own = [self.recording.at(one) for one in self.recording.past(like or self.partner)]
        partners = [dotted(one.node) for one in own if one.function is function]
        keywords = (n for n in ast.walk(function) if isinstance(n, ast.keyword))
        used = {unparse(n.value) for n in keywords if n.arg == self.aspect}
        defaults = parameters(function)

        def rank(code: str) -> tuple[bool, ...] | None:
            head, owner = code.partition(".")[0].partition("[")[0], code.rpartition(".")[0]
            if head in defaults:
                is_sure = not _is_none(defaults[head]) or head == code
            else:
                bound = bindings(function).get(head, ())
                is_sure = any(at.file.statement_of(node) in function.body for node in bound)
            is_near = any(last_name(n) == head for n in ast.walk(at.file.statement_of(at.node)))
            if not (is_sure or (is_near and owner in partners)):
                return None
            return code not in used, owner not in partners, head == "self", "[" in code

        ranks = {code: rank(code) for code, value in scope.items() if value == wanted}
        return min(
            (code for code in ranks if ranks[code]), key=lambda c: ranks[c] or (), default=None
        )


def _is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def find_clash(recording: Recording, aspect: Aspect) -> Clash | None:
    operands = recording.operands
    if aspect == "dtype":
        typed = [one for one in operands if one.dtype not in ("", "torch.bool")]
        floats = [one for one in typed if is_float(one.dtype)]
        operands = floats if len({one.dtype for one in floats}) > 1 else typed
        if len({is_float(one.dtype) for one in operands}) > 1:
            return None
    else:
        # A scalar on the CPU goes with any device.
        sized = [one for one in operands if one.ndim or one.device != "cpu"]
        operands = sized if len({one.device for one in sized}) > 1 else operands
    if not operands:
        return None
    clash = Clash(recording, aspect, [], operands[0])

    def weight(sight: Sight) -> tuple[int, bool, bool, bool]:
        firmness = max(map(clash.firmness, clash.origins(sight)))
        is_chosen = clash.of(sight) not in ("cpu", "torch.float32", "torch.float64")
        return firmness, is_chosen, sight.kind != "generator", not sight.is_part

    clash.partner = max(operands, key=weight)
    clash.odd = [one for one in operands if clash.of(one) != clash.wanted]
    return clash if clash.odd else None
