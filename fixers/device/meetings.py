"""Finds where a suspect value is combined with one of a function's tensors, by reading code."""

import ast
import re
from collections.abc import Callable, Iterator

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import nodes_in
from fixers.device.flows import Flow, FlowReader
from fixers.device.odd_one import Clash, factory
from fixers.device.recording import Expression
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import class_around
from fixers.syntax.names import (
    Function,
    bindings,
    dotted,
    last_name,
    own_nodes,
    qualified,
)

_ONLY_TENSORS_HAVE = {
    *("shape", "device", "dtype", "size", "dim", "ndim", "numel", "masked_fill", "softmax", "view"),
    *("log_softmax", "unsqueeze", "float", "gather", "transpose", "argmax", "topk", "sum"),
    *("cumsum", "scatter", "scatter_", "masked_fill_", "squeeze", "reshape", "permute", "clamp"),
    *("contiguous", "expand", "index_select", "index_add_", "scatter_add_", "amax", "new_zeros"),
    *("max", "min", "mean", "long", "bool", "abs", "exp", "clone", "flatten", "repeat_interleave"),
}
_TORCH_FUNCTION = re.compile(r"torch\.(nn\.functional\.|fft\.|linalg\.|special\.)?[a-z]\w*")
# The other functions of torch, factories apart, take a tensor first.
_NO_TENSOR_FIRST = re.compile(
    r"(con)?cat\w*|\w*stack|einsum|pow|normal|device|autocast|compile|load|save|.info|\w*seed"
    r"|(is|set|get|use|from|sparse)_\w+|\w+_window|multi_dot"
)


def meetings(
    clash: Clash,
    files: list[SourceFile],
    is_seed: Callable[[Expression], bool],
    *,
    any_parameter: bool = False,
) -> Iterator[tuple[Expression, Expression, str]]:
    """Each operand that meets a tensor, with one of its seeds and the name of that tensor."""
    past = (s for s in clash.recording.past(clash.partner) if s.kind == "tensor" and not s.is_part)
    reads = [clash.recording.at(s) for s in past if clash.of(s) == clash.wanted]
    known = {name for at in reads if (name := dotted(at.node))}
    for file in files:
        for function in (n for n in file.parents if isinstance(n, Function)):
            if is_kernel(file, function) or function.name == "__init__":
                continue
            tensors = _used_as_tensors(file, function)
            unannotated = _unannotated(file, function) if any_parameter else set()
            given = list(_given_tensors(function, known | tensors | unannotated))
            # Any tensor tells the device, but a mask or an index has a dtype of its own.
            tensors = tensors if clash.aspect == "device" else set()
            held = (name for name in tensors if name.startswith("self."))
            names = {name: Flow(partner=name) for name in (*given, *held)}
            own = (at.code for at in reads if class_around(*at) == class_around(file, function))
            names |= {n: Flow(partner=n) for n in own if n in known and n.startswith("self.")}
            if clash.partner.kind == "module" and file is clash.recording.file:
                module = clash.recording.at(clash.partner).code
                names[module] = Flow(partner=f"{module}.weight")
            reader = FlowReader(file, is_seed, names, tensors)
            for node, (seeds, partner) in reader.read(function).items():
                if not partner or (partner[0] == "=" and clash.aspect == "dtype"):
                    continue
                for seed in sorted(seeds, key=file.span):
                    if there := _in_reach(partner, seed, function):
                        yield Expression(file, node), Expression(file, seed), there


def _in_reach(partner: str, seed: ast.expr, function: Function) -> str | None:
    """The partner, or if it is computed only later, the first operand that it comes from."""
    head = partner.lstrip("=").partition(".")[0]
    first = min(
        bindings(function).get(head, ()), key=lambda n: getattr(n, "lineno", 0), default=None
    )
    if first is None or getattr(first, "lineno", 0) < seed.lineno or isinstance(first, ast.arg):
        return partner
    for node in own_nodes(function):
        if isinstance(node, ast.Assign) and first in ast.walk(node):
            names = sorted(nodes_in(node.value, ast.Name), key=lambda n: (n.lineno, n.col_offset))
            older = (n.id for n in names if n.id in bindings(function) and n.id != head)
            name = next((name for name in older if name != "self"), None)
            return name if name and name in parameters(function) else None
    return None


def _used_as_tensors(file: SourceFile, function: Function) -> set[str]:
    attributes = (n for n in ast.walk(function) if isinstance(n, ast.Attribute))
    used = {dotted(node.value) for node in attributes if node.attr in _ONLY_TENSORS_HAVE}
    products = (n for n in nodes_in(function, ast.BinOp) if isinstance(n.op, ast.MatMult))
    used |= {dotted(side) for node in products for side in (node.left, node.right)}
    parts = (n for n in nodes_in(function, ast.Subscript) if isinstance(n.slice, ast.Tuple))
    used |= {dotted(node.value) for node in parts if nodes_in(node.slice, ast.Slice)}
    for call in nodes_in(function, ast.Call):
        name = qualified(file, call.func) or ""
        takes_none = factory(file, call) or _NO_TENSOR_FIRST.fullmatch(last_name(call) or "")
        if _TORCH_FUNCTION.fullmatch(name) and not takes_none:
            used |= set(map(dotted, call.args[:1]))
    return {name for name in used if name and name != "self"}


def _unannotated(file: SourceFile, function: Function) -> set[str]:
    """The parameters with no annotation, less those that serve as a size."""
    calls = nodes_in(function, ast.Call)
    sizing = (call for call in calls if factory(file, call) or last_name(call) == "range")
    sizes = {name.id for call in sizing for name in nodes_in(call, ast.Name)}
    return {arg.arg for arg in nodes_in(function.args, ast.arg) if not arg.annotation} - sizes


def _given_tensors(function: Function, known: set[str]) -> Iterator[str]:
    for name, default in parameters(function).items():
        annotation = getattr(bindings(function)[name][0], "annotation", None)
        is_tensor = name in known or last_name(annotation) == "Tensor"
        if is_tensor and default is None and name != "self":
            yield name
