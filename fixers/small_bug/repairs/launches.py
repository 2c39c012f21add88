"""The slips of a launch: arguments that are not what the Triton kernel takes them for."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import nodes_in, variable_names
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.source import SourceFile
from fixers.syntax.calls import add_argument, argument, parameters
from fixers.syntax.imports import spelling
from fixers.syntax.names import Function, bindings, dotted, last_name

_ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}
_REDUCTIONS = ("sum", "max", "min", "argmax", "argmin", "softmax", "dot", "cumsum", "sort")


def launch_slips(suspect: SuspectStatement) -> Iterator[Repair]:
    file, launcher = suspect.file, suspect.function
    if launcher is None or "triton" not in file.text or is_kernel(file, launcher):
        return
    mixed_up, found = list(_strides(suspect, launcher)), list[Repair]()
    for launch, kernel in _launches(file, launcher):
        passed = {name: argument(launch, name, at) for at, name in enumerate(parameters(kernel))}
        given = {name: node for name, node in passed.items() if node}
        found += _uninitialised(suspect, kernel, given)
        if launch in suspect.nodes():
            yield from _blocks(suspect, kernel, given)
            yield from _long_axis(suspect, launch, kernel)
            found += () if mixed_up else _strided(suspect, launcher, kernel, given)
    yield from (replace(repair, from_code=True) for repair in mixed_up)
    yield from (replace(repair, from_code=True, is_harmless=True) for repair in found)


def _launches(file: SourceFile, launcher: Function) -> Iterator[tuple[ast.Call, Function]]:
    kernels = {n.name: n for n in file.parents if isinstance(n, Function) and is_kernel(file, n)}
    for call in nodes_in(launcher, ast.Call):
        if isinstance(call.func, ast.Subscript) and (name := dotted(call.func.value)) in kernels:
            yield call, kernels[name]


def _pointers(file: SourceFile, kernel: Function, *accesses: str) -> set[str]:
    """The first names of the addresses of these accesses, and of what those are set to."""

    def first(node: ast.AST) -> set[str]:
        return {name.id for name in sorted(nodes_in(node, ast.Name), key=file.span)[:1]}

    calls = (call for call in nodes_in(kernel, ast.Call) if last_name(call) in accesses)
    names = {name for call in calls for address in call.args[:1] for name in first(address)}
    for step in sorted(nodes_in(kernel, ast.Assign), key=lambda step: -step.lineno):
        names |= first(step.value) if dotted(step.targets[0]) in names else set()
    return names


def _strides(suspect: SuspectStatement, launcher: Function) -> Iterator[Repair]:
    """The launch passes one tensor's stride twice, and another's never."""
    calls = [call for call in nodes_in(launcher, ast.Call) if last_name(call) == "stride"]
    codes = [unparse(call) for call in calls]
    for call in (n for n in suspect.nodes() if isinstance(n, ast.Call) and n in calls):
        launch, owner = suspect.file.parents[call], getattr(call.func, "value", call)
        tensors = [a.id for a in getattr(launch, "args", ()) if isinstance(a, ast.Name)]
        for name in tensors if codes.count(unparse(call)) > 1 else ():
            if unparse(call).replace(unparse(owner), name, 1) not in codes:
                yield suspect.rewrite("the stride of another tensor", owner, name, 2)


def _blocks(
    suspect: SuspectStatement, kernel: Function, given: dict[str, ast.expr]
) -> Iterator[Repair]:
    """A larger block is safe only if the kernel masks the lanes that it gains."""
    file, calls = suspect.file, nodes_in(kernel, ast.Call)
    ranges = {dotted(c.args[-1]): c for c in calls if last_name(c) == "arange" and c.args}
    edits, is_masked = list[Edit](), True
    for name in (n for n in given if n in ranges and "power of 2" in suspect.failure.headline):
        rounded = spelling(file, given[name], "triton.next_power_of_2")
        if rounded and not _is_chosen(suspect, given[name]):
            sizes = (n for n in given if n != name and unparse(given[n]) == unparse(given[name]))
            masks = _lane_masks(file, kernel, ranges[name], next(sizes, None))
            if masks is None:
                return
            edits += [file.replace(given[name], f"{rounded}({file.code(given[name])})"), *masks]
            is_masked &= not masks
    # The zeros of new masks may count in a reduction, so that takes a test.
    if edits:
        is_harmless = is_masked or not any(last_name(call) in _REDUCTIONS for call in calls)
        fault = "a block that is no power of two"
        yield Repair(suspect, fault, tuple(edits), 3, from_code=True, is_harmless=is_harmless)


def _lane_masks(
    file: SourceFile, kernel: Function, lanes: ast.Call, size: str | None
) -> list[Edit] | None:
    """For the unmasked accesses whose address has these lanes. None if one cannot be masked."""
    statement, edits = file.statement_of(lanes), list[Edit]()
    own = dotted(statement.targets[0]) if isinstance(statement, ast.Assign) else None
    names = {own}
    for step in sorted(nodes_in(kernel, ast.Assign), key=file.span):
        is_address = "load" not in map(last_name, nodes_in(step.value, ast.Call))
        if is_address and not names.isdisjoint(variable_names(step.value)):
            names.add(dotted(step.targets[0]))
    for call in (c for c in nodes_in(kernel, ast.Call) if last_name(c) in ("load", "store")):
        address, is_load = call.args[0], last_name(call) == "load"
        has_lanes = lanes in ast.walk(address) or not names.isdisjoint(variable_names(address))
        if has_lanes and not argument(call, "mask", 2 - is_load):
            if not (size and own and getattr(statement, "value", None) is lanes):
                return None
            edits.append(add_argument(file, call, f"mask={own} < {size}{', other=0' * is_load}"))
    return edits


def _long_axis(suspect: SuspectStatement, launch: ast.Call, kernel: Function) -> Iterator[Repair]:
    """Only a grid's first axis may be longer than 65,535."""
    assert isinstance(launch.func, ast.Subscript)
    file = suspect.file
    uses = [name for name in nodes_in(file.tree, ast.Name) if name.id == kernel.name]
    if "invalid argument" not in suspect.failure.headline or len(uses) > 1 or not suspect.function:
        return
    bound = bindings(suspect.function).get(dotted(launch.func.slice) or "", ())
    grid = getattr(file.statement_of(bound[0]), "value", None) if bound else launch.func.slice
    sizes = getattr(getattr(grid, "body", grid), "elts", [])
    reads = (
        c for c in nodes_in(kernel, ast.Call) if last_name(c) in ("program_id", "num_programs")
    )
    axes = [axis for call in reads if (axis := argument(call, "axis", 0))]
    for at, size in list(enumerate(sizes))[1:]:
        swapped = {"0": str(at), str(at): "0"}
        edits = [file.replace(a, swapped[file.code(a)]) for a in axes if file.code(a) in swapped]
        edits += [file.replace(sizes[0], file.code(size)), file.replace(size, file.code(sizes[0]))]
        yield Repair(
            suspect, "a long axis that is not the grid's first", tuple(edits), from_code=True
        )


def _is_chosen(suspect: SuspectStatement, size: ast.expr) -> bool:
    """Whether it is a constant, or rounded already."""
    bound = bindings(suspect.function).get(dotted(size) or "", ()) if suspect.function else ()
    values = [getattr(suspect.file.statement_of(name), "value", None) for name in bound] or [size]
    if not bound and (dotted(size) or "").isupper():
        return True
    return all(
        isinstance(value, ast.Constant) or (value and "next_power_of_2" in unparse(value))
        for value in values
    )


def _uninitialised(
    suspect: SuspectStatement, kernel: Function, given: dict[str, ast.expr]
) -> Iterator[Repair]:
    pointers = _pointers(suspect.file, kernel, "atomic_add")
    sums = {dotted(given[name]) for name in given if name in pointers}
    match suspect.statement:
        case ast.Assign([target], ast.Call(ast.Attribute(owner, name) as maker)):
            if name in _ZEROED and dotted(target) in sums - {None}:
                text = f"{suspect.file.code(owner)}.{_ZEROED[name]}"
                yield suspect.rewrite("a sum that starts from uninitialised memory", maker, text, 3)


def _strided(
    suspect: SuspectStatement, launcher: Function, kernel: Function, given: dict[str, ast.expr]
) -> Iterator[Repair]:
    """All the caller's tensors that the kernel reads with no stride, as tests may vary only one."""
    file, calls = suspect.file, nodes_in(launcher, ast.Call)
    is_asked = (c.func for c in calls if last_name(c) in ("stride", "contiguous", "is_contiguous"))
    known = {dotted(getattr(method, "value", method)) for method in is_asked}
    pointers = _pointers(file, kernel, "load") - _pointers(file, kernel, "store", "atomic_add")
    read = [dotted(given[name]) for name in given if name in pointers]
    names = [name for name in dict.fromkeys(read) if name in parameters(launcher).keys() - known]
    if names:
        # At the top, since `empty_like` would give the output the same strides.
        first = launcher.body[bool(ast.get_docstring(launcher))].lineno
        lines = "".join(f"{file.indent(first)}{name} = {name}.contiguous()\n" for name in names)
        edit = file.replace_lines(first, first - 1, lines)
        yield Repair(suspect, "an input that the kernel takes to be contiguous", (edit,), 2)
