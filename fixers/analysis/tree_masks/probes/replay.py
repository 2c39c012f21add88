"""Calls the probed function again on copies of its arguments, with other trees or other code.

It is sent after the text of `survey`, whose functions it uses.
"""

import copy
import gc
import inspect
import json
import sys
import time
import warnings
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fixers.analysis.tree_masks.probes.survey import (
        arrays,
        calls,
        fields,
        is_outermost,
        items,
        node_lists,
        parameters,
    )

CALL = 1
"""Which call to repeat."""
INPUTS: "list[dict[str, Any]]" = []
"""For each repeat, new values by dotted path."""
GETTERS: "list[str]" = []
"""Expressions that give a mask which is built on demand."""
LOCAL = ""
"""A variable to report beside the arguments and the result."""
KEEPS_STATE = False
"""Whether what one repeat leaves behind meets the next."""
FUNCTIONS: "list[tuple[str, int, str, str]]" = []
"""The path, first line, name and source of each function that is traced, and may be edited."""
VARIANTS: "list[tuple[int, list[tuple[int, int, str]]]]" = []
"""A function's index, and edits to its source."""
SECONDS, MOST_STEPS = 12, 200_000


class Endless(BaseException):
    """Ends a variant that loops."""


def like(model: Any, data: Any) -> Any:
    """`data` in the containers that `model` uses."""
    if hasattr(model, "new_tensor"):
        return model.new_tensor(data)
    if type(model).__module__ == "numpy":
        return __import__("numpy").array(data, dtype=model.dtype)
    last = (items(model) or [[]])[-1]
    if isinstance(data, dict):
        return {int(key): like(last, item) for key, item in data.items()}
    if not isinstance(data, list):
        return data
    return (tuple if isinstance(model, tuple) else list)(like(last, item) for item in data)


def put(old: Any, changes: "dict[str, Any]", forced: "list[bool]") -> Any:
    """`old` with new values at some paths. `forced` notes that derived fields may now lag."""
    if not changes:
        return old
    if "" in changes:
        return like(old, changes[""])
    below: dict[str, dict[str, Any]] = {}
    for path, data in changes.items():
        below.setdefault(path.partition(".")[0], {})[path.partition(".")[2]] = data
    for order, nodes in node_lists(old).items():
        if order in below:
            forced.append(True)
            new = relinked(nodes, below[order])
            return new[0] if order != "*" else dict(enumerate(new)) if type(old) is dict else new
    held = fields(old)
    changed = {key: put(held[key], inner, forced) for key, inner in below.items()}
    if isinstance(old, dict):
        return {**old, **changed}
    with suppress(Exception):
        # A new object derives everything from the new tree.
        wanted = inspect.signature(type(old)).parameters
        given = {k.lstrip("_"): v for k, v in {**held, **changed}.items()}
        first = next(iter(changed))
        if first.lstrip("_") not in wanted:
            (name,) = (k for k, p in wanted.items() if k not in given and p.default is p.empty)
            given[name] = changed[first]
        return type(old)(**{key: given[key] for key in wanted if key in given})
    forced.append(True)
    for key, value in changed.items():
        object.__setattr__(old, key, value)
    return old


def relinked(nodes: "list[Any]", columns: "dict[str, list[Any]]") -> "list[Any]":
    new = [copy.copy(nodes[at % len(nodes)]) for at in range(min(map(len, columns.values())))]
    for key, column in columns.items():
        held = [fields(node)[key] for node in nodes]
        links = any(type(n) is type(nodes[0]) for one in held for n in items(one) or [one])
        for node, data in zip(new, column):
            value = like(held[0], data) if not links else None
            if links and isinstance(data, list):
                value = [new[at] for at in data]
                value = dict(enumerate(value)) if isinstance(held[0], dict) else value
            elif links and data is not None:
                value = new[data]
            (dict.__setitem__ if isinstance(node, dict) else object.__setattr__)(node, key, value)
    return new


def flat(cells: Any) -> "list[Any]":
    return [c for inner in cells for c in flat(inner)] if isinstance(cells, list) else [cells]


def line_of(code: CodeType, line: int) -> str:
    return next((f"{path}:{line}" for path, *_ in FUNCTIONS if code.co_filename.endswith(path)), "")


class TracedCall:
    """One traced call. With `watch`, it notes the line that last changed each cell of `LOCAL`."""

    def __init__(self, most_steps: int, watch: bool = False) -> None:
        self.most_steps, self.watch, self.steps = most_steps, watch, 0
        self.top: Any = None
        self.line = ""
        self.lines: set[tuple[CodeType, int]] = set()
        self.cells: list[Any] = []
        self.writers: list[str] = []

    def trace(self, frame: Any, event: str, arg: Any) -> Any:
        if event == "call" and not line_of(frame.f_code, 0):
            return None
        self.top, self.steps = self.top or frame, self.steps + 1
        if self.steps > self.most_steps:
            raise Endless
        if event == "line":
            self.lines.add((frame.f_code, frame.f_lineno))
        if self.watch:
            self.look({"<result>": arg} if event == "return" and frame is self.top else {})
            at = frame.f_back if event == "return" else frame
            self.line = line_of(at.f_code, at.f_lineno) or self.line
        return self.trace

    def look(self, result: "dict[str, Any]") -> None:
        if self.steps * len(self.cells) > 10**6:
            self.writers = []
            return
        seen = self.local(result).get(LOCAL)
        new = flat(seen["cells"]) if seen else self.cells
        old = [*zip(self.cells, self.writers), *[(..., "")] * len(new)]
        self.writers = [by if cell == was else self.line for cell, (was, by) in zip(new, old)]
        self.cells = new

    def local(self, result: "dict[str, Any]") -> "dict[str, Any]":
        root = LOCAL.partition(".")[0]
        names = {**self.top.f_globals, **self.top.f_locals, **result} if self.top else {}
        return arrays({root: names[root]}) if root in names else {}

    def run(self, function: FunctionType, values: "dict[str, Any]", new: "dict[str, Any]") -> Any:
        forced: list[bool] = []
        tracer = sys.gettrace()

        def traced() -> Any:
            sys.settrace(self.trace)
            try:
                return function(**values)
            finally:
                sys.settrace(tracer)

        try:
            values = put(values if KEEPS_STATE else copy.deepcopy(values), new, forced)
            # A probe runs inside the tracer, where tracing is otherwise off.
            result = sys.call_tracing(traced, ())
            got = {getter: eval(getter, dict(values)) for getter in GETTERS}
        except (Exception, Endless) as error:
            return {"error": type(error).__name__ + " overflow" * ("overflow" in str(error))}
        found = {**self.local({}), **arrays({**values, **got, "<result>": result})}
        found = {name: {**array, "identity": 0} for name, array in found.items()}
        return {
            "arrays": found,
            "forced": any(forced),
            "lines": len(self.lines),
            "parameters": list(values),
        }


def compiled(source: str, name: str, path: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pending = [compile(source, path, "exec", dont_inherit=True)]
    while pending[0].co_name != name:
        pending += [const for const in pending.pop(0).co_consts if isinstance(const, CodeType)]
    return pending[0]


def probe(frame: FrameType, arg: object) -> object:
    if calls[0] >= CALL or not is_outermost(frame) or calls[0] < CALL:
        return None
    code, live = frame.f_code, [f for f in gc.get_objects() if type(f) is FunctionType]
    function = next(f for f in live if f.__code__ is code)
    values = copy.deepcopy({name: frame.f_locals[name] for name in parameters(code)})
    firsts = [
        TracedCall(MOST_STEPS, watch=not (at or VARIANTS) and bool(LOCAL))
        for at in range(len(INPUTS))
    ]
    outcomes: dict[str, int] = {}

    def numbered(outcome: Any) -> int:
        return outcomes.setdefault(json.dumps(outcome), len(outcomes))

    rows = [[numbered(call.run(function, values, new)) for call, new in zip(firsts, INPUTS)]]
    editable = [
        [f for f in live if f.__code__.co_firstlineno == line and f.__code__.co_name == name]
        for _, line, name, _ in FUNCTIONS
    ]
    deadline = time.thread_time() + SECONDS
    for index, edits in VARIANTS:
        path, _, name, source = FUNCTIONS[index]
        edited = [(f, f.__code__) for f in editable[index] if f.__code__.co_filename.endswith(path)]
        for start, end, text in sorted(edits, reverse=True):
            source = source[:start] + text + source[end:]
        rows.append([])
        with suppress(SyntaxError, ValueError):
            for each, old in edited:
                each.__code__ = compiled(source, name, old.co_filename)
            for first, new in zip(firsts, INPUTS):
                usual = first.steps if first.steps <= MOST_STEPS else 0
                call = TracedCall(500 + 5 * usual + 60 * len(str(new)))
                rows[-1].append(numbered(call.run(function, values, new)))
        for each, old in edited:
            each.__code__ = old
        if time.thread_time() > deadline:
            break
    return {
        "outcomes": list(map(json.loads, outcomes)),
        "rows": rows,
        "writers": firsts[0].writers,
        "lines": sorted(line_of(*line) for line in firsts[0].lines),
    }
