"""Converts an operand that must be of one kind, whatever its partners are: an array, an index."""

import ast
import re
from collections.abc import Iterator

from fixers.device.odd_one import factory, is_float
from fixers.device.recording import Expression, Recording, Sight
from fixers.device.remedies import Remedy, suffixed, with_keyword
from fixers.device.same_argument import same_argument
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Role
from fixers.source import Source
from fixers.syntax.calls import parameters
from fixers.syntax.imports import spelling
from fixers.syntax.names import Function, bindings, dotted, last_name, qualified

FOR_NUMPY = re.compile(r"tensor to numpy|call numpy\(\) on Tensor|unsupported ScalarType")
FOR_THE_CPU = re.compile(r"should be a 1D CPU|tensor_indices_or_sections to be on CPU")
FOR_AN_INDEX = re.compile(r"[Ee]xpected .*(int64|Long)|indices must be long|of type LongTensor")
FOR_A_KERNEL = re.compile(r"not implemented for '(Half|BFloat16|Int|Long|Short|Char|Byte)'")
FOR_A_MASK = re.compile(r"only supports boolean masks|expected .*(boolean tensor|BoolTensor)")
_GIVE_ANOTHER_TYPE = ("multinomial", "argsort", "argmax", "argmin", "histc", "bucketize", "polar")


def to_numpy(recording: Recording, source: Source) -> tuple[list[Remedy], list[Edit]]:
    """The remedies, and the edits of other code that converts the same values."""
    tensors = {s.node: s for s in recording.operands if s.kind == "tensor"}.values()
    odd = [s for s in tensors if s.device != "cpu" or s.has_grad or "bfloat" in s.dtype]
    remedies, others = [], list[Edit]()
    for sight in odd:
        at = recording.at(sight)
        edit = _for_numpy(at, sight, REQUIRED)
        remedies.append(Remedy(at, "converted", f"writes `{edit.text}`", (edit,)))
        others += [_for_numpy(one, sight, OPTIONAL) for one in _alike(recording, sight, source)]
    return remedies, others


def _for_numpy(at: Expression, sight: Sight, role: Role) -> Edit:
    done = {last_name(node) for node in ast.walk(at.node) if isinstance(node, ast.Call)}
    steps = [step for step in ("detach", "cpu") if step not in done]
    steps += ["float"] * ("bfloat" in sight.dtype)
    if last_name(at.file.parents[at.node]) != "numpy":
        steps.append("numpy")
    suffix = "".join(f".{step}()" for step in steps)
    if sight.is_part and "numpy" in steps:
        return at.file.replace(at.node, f"[item{suffix} for item in {at.code}]", role)
    return suffixed(at, suffix, role)


def _alike(recording: Recording, sight: Sight, source: Source) -> Iterator[Expression]:
    """What other code hands to NumPy, if it has it from the same function or attribute."""
    at = recording.at(sight)
    ours = _makers(at)
    for file in (f for f in source.mentioning(*ours - {""}, "numpy") if not f.is_test):
        shared = ours if file is at.file else ours - {""}
        for call in (node for node in file.parents if isinstance(node, ast.Call)):
            if isinstance(call.func, ast.Attribute) and call.func.attr == "numpy":
                handed = [call.func.value]
            else:
                is_numpy = (qualified(file, call.func) or "").startswith("numpy.")
                handed = [a for a in call.args if is_numpy and ast.dump(a) == ast.dump(at.node)]
            for other in (Expression(file, node) for node in handed):
                theirs = _makers(other)
                is_safe = "cpu" in theirs and not (sight.has_grad and "detach" not in theirs)
                is_same = (
                    shared & theirs - {"cpu", "detach"} if ours != {""} else "" in theirs & shared
                )
                if is_same and not (is_safe and "bfloat" not in sight.dtype):
                    yield other


def _makers(at: Expression) -> set[str]:
    """The names of the functions and attributes that a value comes from; empty for a parameter."""
    function: Function | None = at.function
    bound, found = bindings(function) if function else {}, set()
    seen: set[ast.AST] = set()
    for node in (queue := [at.node]):
        match node:
            case _ if node in seen:
                pass
            case ast.Name(name):
                statements = [at.file.statement_of(one) for one in bound.get(name, ())]
                values = (getattr(s, "value", None) or getattr(s, "iter", None) for s in statements)
                queue += filter(None, values)
                found |= {""} if function and name in parameters(function) else set()
            case ast.Call(ast.Attribute(value, name)) if name in ("cpu", "detach"):
                found.add(name)
                queue.append(value)
            case ast.Call(ast.Attribute(value)) if dotted(value) != "self" and not qualified(
                at.file, value
            ):
                queue.append(value)
            case ast.Call(func) if not (qualified(at.file, func) or "").startswith("torch."):
                found.add(last_name(func) or "")
            case ast.Attribute(attr=name):
                found.add(name)
            case ast.Call(args=args):
                queue += args
            case ast.Subscript(value):
                queue.append(value)
            case _:
                queue += (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr))
        seen.add(node)
    return found


def to_required(
    recording: Recording, message: str, source: Source
) -> tuple[list[Remedy], list[Edit]]:
    """For the last operand that is not the lengths, the index or the mask that it should be."""
    for sight in (s for s in reversed(recording.operands) if s.kind == "tensor" and not s.is_part):
        at, is_whole = recording.at(sight), not is_float(sight.dtype)
        suffix = None
        if FOR_THE_CPU.search(message) and is_whole and sight.device != "cpu":
            suffix = ".cpu()"
        elif FOR_A_MASK.search(message) and is_whole and sight.dtype != "torch.bool":
            suffix = ".bool()"
        elif FOR_AN_INDEX.search(message) and sight.dtype not in ("torch.int64", "torch.bool"):
            # To cast a computed float would hide the division that made it one.
            suffix = ".long()" if is_whole else None
            if made := None if is_whole else _made_whole(recording, sight):
                return made, []
        if suffix:
            says = f"calls `{suffix}` on `{at.code}`"
            remedy = Remedy(at, "converted", says, (suffixed(at, suffix),))
            return [remedy], list(same_argument(at, suffix, source))
    return [], []


def to_implemented(recording: Recording, message: str) -> list[Remedy]:
    """Compute in a dtype that the device has a kernel for, and cast the result back."""
    file, operation = recording.file, recording.operation
    tensors = [s for s in recording.operands if s.kind == "tensor" and not s.is_part]
    odd = list({s.node: s for s in tensors if s.dtype == tensors[0].dtype}.values())
    if not (FOR_A_KERNEL.search(message) and odd and isinstance(operation, ast.expr)):
        return []
    dtype, first = odd[0].dtype, recording.at(odd[0])
    # Other operations refuse integers because their result would not be one.
    if not (is_float(dtype) or re.search(r"\"(addmm|baddbmm|bmm|addmv|dot)", message)):
        return []
    # float64 holds sums of integers exactly, up to 2**53.
    wide = ".float()" if is_float(dtype) else ".double()"
    named = spelling(file, operation, dtype) if not is_float(dtype) else None
    back = f"{first.code}.dtype" if dotted(first.node) else named
    if not back or last_name(operation) in _GIVE_ANOTHER_TYPE:
        return []
    (start, end), text = file.span(operation), file.code(operation)
    for edit in sorted((suffixed(recording.at(s), wide) for s in odd), key=lambda e: -e.start):
        text = text[: edit.start - start] + edit.text + text[edit.end - start :]
    text = text if isinstance(operation, ast.Call) else f"({text})"
    says = f"calls `{wide}` on the operands, and casts the result back to `{back}`"
    edit = file.edit(start, end, f"{text}.to({back})")
    return [Remedy(Expression(file, operation), "converted", says, (edit,))]


def _made_whole(recording: Recording, sight: Sight) -> list[Remedy]:
    while older := recording.source(sight):
        sight = older
    at = recording.at(sight)
    long = spelling(*at, "torch.long")
    if not (
        long and factory(*at) in ("zeros", "empty", "tensor", "full") and "dtype" not in at.code
    ):
        return []
    says = f"makes `{at.code}` with `dtype={long}`"
    return [Remedy(at, "made", says, (with_keyword(at, f"dtype={long}"),))]
