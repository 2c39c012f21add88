"""Converts the argument that torch refused, in the other calls of the same function."""

import ast
from collections.abc import Iterator

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import nodes_in
from fixers.device.recording import Expression
from fixers.device.remedies import suffixed
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.declining import Decline
from fixers.syntax.imports import spelling
from fixers.syntax.names import bindings, dotted, last_name, qualified

# Not `cross_entropy`, whose target may be probabilities.
_ARGUMENTS = {
    "pack_padded_sequence": ("lengths", 1),
    "tensor_split": ("tensor_indices_or_sections", 1),
    "where": ("condition", 0),
    "one_hot": ("tensor", 0),
    "nll_loss": ("target", 1),
    "take_along_dim": ("indices", 1),
    **dict.fromkeys(("masked_fill", "masked_select", "masked_scatter"), ("mask", 1)),
    **dict.fromkeys(("gather", "scatter", "scatter_add", "scatter_reduce"), ("index", 2)),
    **dict.fromkeys(("index_select", "index_copy", "index_fill"), ("index", 2)),
}
_SETTLED = {
    ".cpu()": ("cpu", "tolist", "list", "sorted", "len", "int"),
    ".bool()": ("bool", "isnan", "isinf", "isfinite", "eq", "ne", "any", "all"),
    ".long()": ("long", "arange", "argmax", "argmin", "argsort", "topk", "sort", "multinomial"),
}
_PLAIN = (ast.List, ast.Tuple, ast.ListComp, ast.Constant, ast.Compare)
_GIVE_TENSORS = ("sum", "cumsum", "long", "int", "clamp", "to", "tensor", "count_nonzero")


def same_argument(at: Expression, suffix: str, source: Source) -> Iterator[Edit]:
    """The conversion does nothing to a tensor that is right already."""
    call = next((n for n in at.file.ancestors(at.node) if isinstance(n, ast.Call)), None)
    name = (last_name(call) or "").rstrip("_")
    if not (call and name in _ARGUMENTS and _passed(at.file, call, name) is at.node):
        return
    for file in (f for f in source.mentioning(name) if not f.is_test and "torch" in f.text):
        for node in (_passed(file, one, name) for one in nodes_in(file.tree, ast.Call)):
            if node and node is not at.node:
                other = Expression(file, node)
                # A field of that name has just held a tensor.
                is_tensor = isinstance(node, ast.Attribute) and other.code == at.code
                yield from (
                    [suffixed(other, suffix, OPTIONAL)] if is_tensor else _converted(other, suffix)
                )


def covers(operation: ast.AST, edit: Edit) -> bool:
    """Whether `same_argument` decides where else an edit at this operation belongs."""
    is_known = (last_name(operation) or "").rstrip("_") in _ARGUMENTS
    return is_known and edit.text.endswith(tuple(_SETTLED))


def _passed(file: SourceFile, call: ast.Call, name: str) -> ast.expr | None:
    if (last_name(call) or "").rstrip("_") != name:
        return None
    parameter, position = _ARGUMENTS[name]
    if full := qualified(file, call.func):
        return argument(call, parameter, position) if full.startswith("torch.") else None
    is_method = isinstance(call.func, ast.Attribute) and dotted(call.func.value) != "self"
    return argument(call, parameter, position - 1) if is_method and position else None


def _converted(at: Expression, suffix: str) -> Iterator[Edit]:
    function, values = at.function, list[ast.AST | None]([at.node])
    if function and is_kernel(at.file, function):
        return
    if function and isinstance(at.node, ast.Name) and at.node.id in bindings(function):
        statements = map(at.file.statement_of, bindings(function)[at.node.id])
        values = [getattr(statement, "value", None) for statement in statements]
    if all(isinstance(v, _PLAIN) or _called(v) in _SETTLED[suffix] for v in values):
        return
    if suffix != ".cpu()" or all(_called(value) in _GIVE_TENSORS for value in values):
        yield suffixed(at, suffix, OPTIONAL)
    # Lengths and sections may also be a list, which has no `.cpu()`.
    elif as_tensor := spelling(*at, "torch.as_tensor"):
        yield at.file.replace(at.node, f"{as_tensor}({at.code}).cpu()", OPTIONAL)
    else:
        raise Decline(
            f"`{at.code}` at `{at.place}` goes to the same function, and may be a list or a "
            "tensor on the GPU. A patch would mend only half."
        )


def _called(node: ast.AST | None) -> str | None:
    return last_name(node) if isinstance(node, ast.Call) else None
