"""Finds the same fault in code that the failing test does not reach, by reading it."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import nodes_in
from fixers.device.odd_one import Clash, factory
from fixers.device.recording import Expression
from fixers.device.registration import Registration
from fixers.device.remedies import Remedy, is_exact, suffixed, with_keyword
from fixers.device.wide_operands import casts
from fixers.lab import Lab
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import keyword, parameters, unpacks
from fixers.syntax.classes import class_around
from fixers.syntax.history import version
from fixers.syntax.names import (
    Function,
    bindings,
    bindings_at,
    dotted,
    last_name,
    own_nodes,
    qualified,
)
from fixers.syntax.parentheses import parse

# These give no tensor, say where theirs goes, or take operands from any device.
_ENDS_A_FLOW = {
    *("cpu", "cuda", "to", "type_as", "numpy", "tolist", "item", "size", "dim", "numel", "copy_"),
    *("pin_memory", "view_as", "expand_as", "tensor_split", "pack_padded_sequence", "append"),
}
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


class Flow(NamedTuple):
    """What a value is computed from."""

    seeds: frozenset[ast.expr] = frozenset()
    partner: str | None = None
    """A tensor that the function is given or computes, or `=` and the device that a draw names."""


@dataclass
class Meetings:
    """The operands, computed from seeds alone, that meet one of a function's given tensors."""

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
        is_placed = any(last_name(n) in _ENDS_A_FLOW for n in nodes_in(value, ast.Call))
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
        if is_known and last_name(call) not in _ENDS_A_FLOW:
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


def siblings(
    clash: Clash, remedies: list[Remedy], registration: Registration, paths: set[str]
) -> list[Edit]:
    """`paths` are the files to read besides those of the remedies."""
    source, edits = registration.source, list[Edit]()
    for remedy in remedies:
        at, aspect = remedy.at, clash.aspect
        if remedy.how == "made":
            edits += _other_factories(clash, remedy, source, paths)
        elif remedy.how in ("converted", "passed") and (name := _holder(clash, at)):
            files = [file for file in source.mentioning(name) if not file.is_test]
            for met, seed, partner in _meetings(clash, files, partial(_reads, name)):
                if seed.function is at.function:
                    continue
                like = _spelt(partner, aspect)
                if remedy.how == "converted":
                    edits.append(suffixed(met, f".to({like})", OPTIONAL))
                elif isinstance(seed.node, ast.Call) and not keyword(seed.node, "device"):
                    edits.append(with_keyword(seed, f"device={like}", OPTIONAL))
        elif remedy.how == "registered":
            edits += _other_buffers(clash, registration, sorted({at.file.path, *paths}), at)
        if remedy.how == "converted":
            edits += _twins(remedy)
    if remedies and "16" in clash.wanted and clash.of(clash.odd[0]) == "torch.float32":
        mended = {source[e.path].function_at(source[e.path].line_of(e.start)) for e in edits}
        for path in sorted({*paths, *(remedy.at.file.path for remedy in remedies)}):
            edits += casts(source[path], mended | _functions_run(clash))
    return edits


def _functions_run(clash: Clash) -> set[Function | None]:
    return {clash.recording.at(sight).function for sight in clash.recording.sights.values()}


def unsettled(
    clash: Clash, remedies: list[Remedy], edits: list[Edit], files: list[SourceFile], lab: Lab
) -> Iterator[Expression]:
    """The same call in code that did not run, where reading could not tell whether it belongs on
    the host: the culprit wrote it, or it meets a parameter that may be a tensor."""
    made = [remedy.at for remedy in remedies if remedy.how == "made" and clash.aspect == "device"]
    ran = _functions_run(clash)

    def is_left(other: Expression) -> bool:
        if not any(factory(*at) == factory(*other) and _is_like(at, clash, other) for at in made):
            return False
        start, end = other.file.span(other.node)
        is_mended = any(e.path == other.file.path and start <= e.start <= end for e in edits)
        return other.function is not None and other.function not in ran and not is_mended

    beside = list(dict.fromkeys(at.file for at in made))
    yield from (seed for _, seed, _ in _meetings(clash, beside, is_left, any_parameter=True))
    culprit = lab.culprit()
    for file in files if made else ():
        older = version(lab, culprit.commit.parent, file.path) if culprit else None
        for other in filter(is_left, (Expression(file, n) for n in nodes_in(file.tree, ast.Call))):
            is_new = not (older and file.lines[other.node.lineno - 1] in older.lines)
            calls = set(map(last_name, nodes_in(other.function, ast.Call)))
            if is_new and calls.isdisjoint((*_ENDS_A_FLOW, "register_buffer", "Parameter")):
                yield other


def _other_factories(
    clash: Clash, remedy: Remedy, source: Source, paths: set[str]
) -> Iterator[Edit]:
    """In the rest of the remedy's folder, only calls of the very same factory count."""
    at, aspect = remedy.at, clash.aspect
    near = {at.file.path, *paths}
    folder = at.file.path.rpartition("/")[0]
    same = (f for f in source.mentioning(last_name(at.node) or "") if not f.is_test)
    beside = {file.path for file in same if file.path.rpartition("/")[0] == folder}
    files = [source[path] for path in sorted(near | beside)]
    for _, seed, partner in _meetings(clash, files, partial(_is_like, at, clash)):
        if seed.file.path not in near and factory(*seed) != factory(*at):
            continue
        text = f"{aspect}={_spelt(partner, aspect)}"
        is_padding = is_exact(seed) and _is_padding(seed) and partner[0] != "="
        if ", dtype=" in remedy.edits[0].text and is_padding:
            text += f", dtype={partner}.dtype"
        yield with_keyword(seed, text, OPTIONAL)


def _other_buffers(
    clash: Clash, registration: Registration, paths: list[str], at: Expression
) -> Iterator[Edit]:
    """The plain tensors of other modules that meet their input."""
    files = [registration.source[path] for path in paths]
    for _, seed, _ in _meetings(clash, files, registration.is_left_behind):
        if class_around(*seed) != class_around(*at):
            yield from (e.model_copy(update={"role": OPTIONAL}) for e in registration.buffer(seed))


def _spelt(partner: str, aspect: str) -> str:
    return partner[1:] if partner.startswith("=") else f"{partner}.{aspect}"


def _meetings(
    clash: Clash,
    files: list[SourceFile],
    is_seed: Callable[[Expression], bool],
    *,
    any_parameter: bool = False,
) -> Iterator[tuple[Expression, Expression, str]]:
    """Each operand, with one of its seeds and the name of its partner."""
    past = (s for s in clash.recording.past(clash.partner) if s.kind == "tensor" and not s.is_part)
    reads = [clash.recording.at(s) for s in past if clash.of(s) == clash.wanted]
    known = {name for at in reads if (name := dotted(at.node))}
    for file in files:
        for function in (n for n in file.parents if isinstance(n, Function)):
            if is_kernel(file, function) or function.name == "__init__":
                continue
            tensors = _used_as_tensors(file, function)
            untold = _untold(file, function) if any_parameter else set()
            given = list(_given_tensors(function, known | tensors | untold))
            # Any tensor tells the device, but a mask or an index has a dtype of its own.
            tensors = tensors if clash.aspect == "device" else set()
            held = (name for name in tensors if name.startswith("self."))
            names = {name: Flow(partner=name) for name in (*given, *held)}
            own = (at.code for at in reads if class_around(*at) == class_around(file, function))
            names |= {n: Flow(partner=n) for n in own if n in known and n.startswith("self.")}
            if clash.partner.kind == "module" and file is clash.recording.file:
                module = clash.recording.at(clash.partner).code
                names[module] = Flow(partner=f"{module}.weight")
            reader = Meetings(file, is_seed, names, tensors)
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


def _untold(file: SourceFile, function: Function) -> set[str]:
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


def _is_like(made: Expression, clash: Clash, other: Expression) -> bool:
    """Whether it is a factory that settles its device or dtype in the same way."""
    if not (factory(*other) and isinstance(other.node, ast.Call)) or unpacks(other.node):
        return False
    assert isinstance(made.node, ast.Call)
    ours, theirs = (keyword(node, clash.aspect) for node in (made.node, other.node))
    if (ours and ast.dump(ours)) != (theirs and ast.dump(theirs)):
        return False
    if clash.aspect == "dtype":
        return factory(*other) == factory(*made) and is_exact(other)
    return not (keyword(other.node, "pin_memory") or keyword(other.node, "generator"))


def _is_padding(seed: Expression) -> bool:
    assert isinstance(seed.node, ast.Call)
    joins = (last_name(node) for node in ast.walk(seed.function or seed.node))
    return not keyword(seed.node, "dtype") and not {"cat", "concat", "stack"}.isdisjoint(joins)


def _holder(clash: Clash, at: Expression) -> str | None:
    """The function, attribute or global that gave the odd value, if it was not computed since."""
    sight = next((s for s in clash.recording.sights.values() if clash.recording.at(s) == at), None)
    while sight:
        node = clash.recording.at(sight).node
        if sight.role == "held" or (isinstance(node, ast.Call) and sight.source is not None):
            return last_name(node)
        is_same = sight.role == "local" or isinstance(node, ast.Subscript)
        sight = next(iter(clash.alike(sight)), None) if is_same else None
    return last_name(at.node) if isinstance(at.node, ast.Call) and not factory(*at) else None


def _reads(name: str, at: Expression) -> bool:
    is_local = isinstance(at.node, ast.Name) and at.function and name in bindings(at.function)
    is_callee = getattr(at.file.parents.get(at.node), "func", None) is at.node
    is_read = isinstance(getattr(at.node, "ctx", ast.Load()), ast.Load)
    return last_name(at.node) == name and is_read and not (is_local or is_callee)


def _twins(remedy: Remedy) -> Iterator[Edit]:
    """The same conversion, where another function of the file has the very same operation."""
    at, (edit, *more) = remedy.at, remedy.edits
    around = at.file.parents[at.node]
    needed = {n.id for n in ast.walk(parse(edit.text)) if isinstance(n, ast.Name)}
    for node, parent in () if more or isinstance(around, ast.stmt) else at.file.parents.items():
        is_twin = type(parent) is type(around) and ast.dump(parent) == ast.dump(around)
        if is_twin and isinstance(node, ast.expr) and ast.dump(node) == ast.dump(at.node):
            function = Expression(at.file, node).function
            if function and all(bindings_at(at.file, node, name) for name in needed):
                yield at.file.replace(node, edit.text, OPTIONAL)
