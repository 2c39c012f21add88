"""Calls the probed function again, on copies of its arguments, with other trees.

It is sent after the text of `survey`, whose `arrays` it uses.
"""

import copy
import gc
import inspect
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fixers.analysis.tree_masks.probes.survey import arrays

SUBJECT = ""
"""Where the function finds the tree: a parameter, or an attribute of one."""
TREES: "list[Any]" = []
GETTERS: "list[str]" = []
"""Expressions that give a mask which is built on demand."""
_done: "list[bool]" = []


def like(model: Any, data: Any) -> Any:
    """`data` in the containers that `model` uses."""
    if hasattr(model, "new_tensor"):
        return model.new_tensor(data)
    if hasattr(model, "__array_namespace__") or type(model).__module__ == "numpy":
        return __import__("numpy").array(data, dtype=model.dtype)
    if isinstance(model, dict):
        return dict(data)
    if not isinstance(data, list):
        return data
    items = [like(model[-1] if model else [], item) for item in data]
    return tuple(items) if isinstance(model, tuple) else items


def substituted(values: "dict[str, Any]", path: "list[str]", tree: Any) -> "dict[str, Any]":
    """`values` with the tree at `path` replaced, and any count of its nodes to match."""
    name, *rest = path
    old = values[name]
    if rest:
        return {**values, name: rebuilt(old, rest, tree)}
    counts = {len(old) + extra: len(tree) + extra for extra in (0, 1)}
    counted = ("n", "size", "nodes", "tokens", "count")
    sized = {
        key: counts[value]
        for key, value in values.items()
        if type(value) is int and value in counts and key.rpartition("_")[2] in counted
        if not key.startswith("max")
    }
    return {**values, **sized, name: like(old, tree)}


def rebuilt(owner: Any, path: "list[str]", tree: Any) -> Any:
    """A new object of the owner's class, so that all that it derives from the tree is new too."""
    wanted = inspect.signature(type(owner)).parameters
    held = {key.lstrip("_"): value for key, value in vars(owner).items()}
    values = {key: held[key] for key in wanted if key in held}
    name = path[0].lstrip("_")
    if name not in wanted:
        (name,) = (k for k, p in wanted.items() if k not in values and p.default is p.empty)
    values[name] = getattr(owner, path[0])
    return type(owner)(**substituted(values, [name, *path[1:]], tree))


def replayed(function: FunctionType, values: "dict[str, Any]", tree: Any) -> "dict[str, Any]":
    try:
        values = substituted(values, SUBJECT.split("."), tree)
    except Exception as error:
        return {"error": f"the tree could not be passed: {error!r}"}
    try:
        result = function(**values)
        got = {getter: eval(getter, dict(values)) for getter in GETTERS}
    except Exception as error:
        return {"error": repr(error)[:200]}
    return {"arrays": arrays({**values, **got, "<result>": result})}


def probe(frame: FrameType, arg: object) -> object:
    if _done:
        return None
    _done.append(True)
    code = frame.f_code
    function = next(f for f in gc.get_referrers(code) if isinstance(f, FunctionType))
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    # One copy for all the trees, so that what one call leaves behind meets the next.
    values = copy.deepcopy({name: frame.f_locals[name] for name in names})
    return [replayed(function, values, tree) for tree in TREES]
