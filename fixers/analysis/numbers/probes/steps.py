"""Records each torch operation of the product, and each array that one of its functions returns."""

from __future__ import annotations

import ast
import linecache
import re
import sys
import weakref
from collections import Counter
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any, Callable

TESTS: list[str] = []
VARIANT = ""
"""`wide` computes in float32 what the product computes in half. `eager` replays no CUDA graph."""
record, relative = globals()["record"], globals()["relative"]

_MOST_STEPS, _MOST_VALUES, _BUCKETS = 4000, 2**18, 32
_MASKED = -6e4
_RANDOM = re.compile("rand|normal$|uniform|bernoulli|multinomial|dropout|exponential")


def probe(frame: FrameType, arg: Any) -> None:
    if sys.getprofile() is None:
        _Recorder(frame)


class _Recorder:
    def __init__(self, test: FrameType) -> None:
        self.numpy: Any = __import__("numpy")
        self.torch: Any = sys.modules.get("torch")
        self.signs = self.numpy.random.RandomState(0).choice([-1.0, 1.0], _MOST_VALUES + 2)
        self.test, self.is_busy = test, False
        self.steps: list[dict[str, Any]] = []
        self.calls: Counter[str] = Counter()
        self.frames: dict[FrameType, tuple[str, Counter[int]]] = {}
        self.sources: dict[int, tuple[Any, int]] = {}
        self.writers: dict[int, int] = {}
        self.layers: dict[int, dict[int, str]] = {}
        self.captured: list[Any] | None = None
        self.replaying = ""
        self.undo: list[Callable[[], object]] = []
        if self.torch:
            self._watch_torch()
            self._watch_graphs(self.torch.cuda.CUDAGraph)
        sys.setprofile(self._on_event)

    def _watch_torch(self) -> None:
        torch, operate = self.torch, self._operate
        is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

        def on_function(_: Any, function: Any, types: Any, args: Any = (), kw: Any = None) -> Any:
            if is_compiling():
                return function(*args, **(kw or {}))
            return operate(function, args, kw or {})

        base = torch.overrides.TorchFunctionMode
        mode = type("Mode", (base,), {"__torch_function__": on_function})().__enter__()
        self.undo.append(lambda: mode.__exit__(None, None, None))

    def _on_event(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "return" and frame is self.test:
            sys.setprofile(None)
            for undo in self.undo:
                undo()
            record(self.steps)
        elif event in ("call", "return") and _is_product(frame) and _is_named(frame):
            if event == "call":
                self.calls[_name(frame)] += not self.replaying
                self.frames[frame] = (self.replaying or str(self.calls[_name(frame)]), Counter())
                return
            self.is_busy = True
            with suppress(Exception):  # A kernel's fault has broken the device.
                self._on_result(frame, value)
            self.is_busy = False
            self.frames.pop(frame, None)

    def _on_result(self, frame: FrameType, value: Any) -> None:
        for position, array in enumerate(value if type(value) is tuple else [value]):
            for one in self._arrays([array])[:4]:
                scope = {name: _type(item) for name, item in self._variables(frame)}
                is_outer = not any(map(_is_product, _callers(frame.f_back)))
                fields = {"name": "return", "position": position, "is_outer": is_outer}
                self._add({**self._place(frame), **fields, "scope": scope}, [one], one)

    def _operate(self, function: Any, args: Any, kwargs: Any) -> Any:
        name = getattr(function, "__name__", "").strip("_")
        if self.is_busy or name == "set":
            return function(*args, **kwargs)
        frame = next((f for f in _callers(sys._getframe()) if relative(_file(f))), self.test)
        inputs, is_product = self._arrays([*args, *kwargs.values()]), _is_product(frame)
        # After a fault on the device, the indices could not be read.
        indices = [t for t in inputs if "int" in _type(t) and is_product and self.captured is None]
        ranges = {id(t): self._summary(t) for t in indices if name != "get"}
        try:
            if VARIANT == "wide" and is_product and not _RANDOM.search(name):
                result = self._widely(function, name, args, kwargs, frame)
            else:
                result = function(*args, **kwargs)
            if any(index.is_cuda for index in indices if id(index) in ranges):
                self.torch.cuda.synchronize()
        except Exception as error:
            if is_product:
                fault = {"fault": str(error).strip().partition("\n")[0][:200]}
                self._add({**self._operation(name, frame, inputs, ranges), **fault}, inputs, None)
            raise
        outputs = self._arrays([args[0] if name == "setitem" else result])
        if name in ("numpy", "get") or "empty" in name or not (is_product and self._is_due(frame)):
            sources = map(self._source, () if "empty" in name else inputs)
            for output in outputs[:1]:
                self._note(output, max(sources, default=-1), inputs)
        elif outputs:
            self._add(self._operation(name, frame, inputs, ranges), inputs, outputs[0])
        return result

    def _widely(self, function: Any, name: str, args: Any, kwargs: Any, frame: FrameType) -> Any:
        """Views and writes in place stay as they are, so that what aliases them still does."""
        with suppress(RuntimeError):  # It may refuse a mix of types, or a number too large.
            result = function(*args, **kwargs)
            given = {_address(t) for t in self._arrays([*args, *kwargs.values()])}
            made = [t for t in self._arrays([result]) if _is_half(t) and _address(t) not in given]
            if not made or ("empty" in name and frame.f_code.co_name == "__init__"):
                return result
        if name in ("half", "bfloat16"):
            return args[0].float()
        device = next((t.device.type for t in self._arrays(args)), "cpu")
        with self.torch.autocast(device, enabled=False):
            return function(*self._wide(args), **{k: self._wide(v) for k, v in kwargs.items()})

    def _wide(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._wide, value))
        if isinstance(value, self.torch.Tensor):
            return value.float() if _is_half(value) else value
        is_half = isinstance(value, self.torch.dtype) and _is_half(value)
        return self.torch.float32 if is_half else value

    def _watch_graphs(self, graph: Any) -> None:
        """A replay runs no Python, so a capture keeps a copy of each value for it to refresh."""
        begin, end, replay = graph.capture_begin, graph.capture_end, graph.replay

        def on_begin(one: Any, *args: Any, **kwargs: Any) -> None:
            begin(one, *args, **kwargs)
            self.captured = []
            frame = next(f for f in _callers(sys._getframe()) if relative(_file(f)))
            one.recorded = (self.captured, frame, dict(frame.f_locals), _with_body(frame))

        def on_end(one: Any) -> None:
            self.captured = None
            end(one)

        def on_replay(one: Any) -> None:
            captured, frame, names, body = getattr(one, "recorded", None) or ((), None, (), None)
            self.calls["<replay>"] += 1
            self.replaying = f"replay {self.calls['<replay>']}"
            try:
                if VARIANT == "eager" and frame and body:
                    exec(body, {**frame.f_globals, **dict(names)})
                    return
                replay(one)
                self.is_busy = True
                for fields, inputs, output, copy in captured:
                    self._add({**fields, "call": self.replaying}, inputs, output, copy)
            finally:
                self.replaying, self.is_busy = "", False

        def put(*methods: Any) -> None:
            graph.capture_begin, graph.capture_end, graph.replay = methods

        put(on_begin, on_end, on_replay)
        self.undo.append(lambda: put(begin, end, replay))

    def _is_due(self, frame: FrameType) -> bool:
        """In a loop, ever fewer rounds are recorded."""
        rounds = self.frames.get(frame, ("", Counter()))[1]
        rounds[frame.f_lasti] += 1
        count = rounds[frame.f_lasti]
        return len(self.steps) < _MOST_STEPS and count % 2 ** max(count.bit_length() - 3, 0) == 0

    def _operation(self, name: str, frame: FrameType, inputs: Any, ranges: Any) -> dict[str, Any]:
        names = {id(item): code for code, item in reversed(self._variables(frame))}
        described = [
            {"code": names.get(id(t)), "dtype": _type(t), "shape": list(t.shape)}
            | {end: ranges.get(id(t), {}).get(end) for end in ("low", "high")}
            for t in inputs
        ]
        return {**self._place(frame), "name": name, "inputs": described}

    def _place(self, frame: FrameType) -> dict[str, Any]:
        owner = next((f for f in _callers(frame) if _is_named(f)), frame)
        positions: Any = getattr(frame.f_code, "co_positions", tuple)()
        span = next(islice(positions, frame.f_lasti // 2, None), [None])
        return {
            "path": relative(_file(frame)),
            "line": frame.f_lineno,
            "span": None if None in span else span,
            "function": _name(owner),
            "call": self.frames.get(owner, ("",))[0],
            "module": self._module(),
        }

    def _module(self) -> str:
        """The running module, as the outermost one names it."""
        running = (f for f in _callers(sys._getframe()) if f.f_code.co_name == "forward")
        modules = [m for f in running if hasattr(m := f.f_locals.get("self"), "named_modules")]
        if not modules:
            return ""
        if (root := id(modules[-1])) not in self.layers:
            self.layers[root] = {id(one): name for name, one in modules[-1].named_modules()}
        return self.layers[root].get(id(modules[0])) or type(modules[0]).__name__

    def _variables(self, frame: FrameType) -> list[tuple[str, Any]]:
        """The tensors and, after `=`, the types that have a name here. Parameters are first."""
        own = getattr(frame.f_locals.get("self"), "__dict__", {})
        own = {**own, **own.get("_parameters", {}), **own.get("_buffers", {})}
        named = [*frame.f_locals.items(), *((f"self.{k}", v) for k, v in own.items())]
        named += [(f"{k}[0]", v[0]) for k, v in named if type(v) in (list, tuple) and v]
        kinds: Any = (self.torch.Tensor, self.torch.dtype) if self.torch else ()
        return [
            (name if isinstance(item, kinds[0]) else f"={name}", item)
            for name, item in named
            if isinstance(item, kinds)
        ][:40]

    def _arrays(self, values: Any) -> list[Any]:
        """Those among `values`, and in the plain containers there."""
        tensors = (self.torch.Tensor, self.torch.nn.Parameter) if self.torch else ()
        found = []
        for value in values:
            items = list(value.values()) if isinstance(value, dict) else value
            for item in items[:16] if isinstance(items, (list, tuple)) else [value]:
                if type(item) in tensors:
                    found += [item] * (item.layout == self.torch.strided and not item.is_meta)
                elif type(item) is self.numpy.ndarray and item.dtype.kind in "biuf":
                    found.append(item)
        return found

    def _add(self, fields: dict[str, Any], inputs: Any, output: Any, values: Any = None) -> None:
        if self.captured is not None:
            self.captured += [] if output is None else [(fields, inputs, output, output.clone())]
        elif len(self.steps) < 2 * _MOST_STEPS:
            summary = {} if output is None else self._summary(output if values is None else values)
            self.steps.append({**fields, **summary, "sources": list(map(self._source, inputs))})
            if output is not None:
                self._note(output, len(self.steps) - 1, inputs if "inputs" in fields else ())

    def _source(self, array: Any) -> int:
        """The step that made an array, or a later one that wrote to its memory; else -1."""
        held, step = self.sources.get(id(array), (type(None), -1))
        return max(step if held() is array else -1, self.writers.get(_address(array), -1))

    def _note(self, output: Any, step: int, inputs: Any) -> None:
        self.sources[id(output)] = (weakref.ref(output), step)
        if any(output is one for one in inputs):
            self.writers[_address(output)] = step
        elif _address(output) not in map(_address, inputs):
            self.writers.pop(_address(output), None)

    def _summary(self, array: Any) -> dict[str, Any]:
        """Signed sums over buckets keep the distance between two arrays, wherever they differ."""
        numpy, flat = self.numpy, array.reshape(-1)
        fields: dict[str, Any] = {"dtype": _type(array), "shape": list(array.shape)}
        if not len(flat) or not re.match("b?float|u?int|bool", fields["dtype"]):
            return fields
        stride = -(-len(flat) // _MOST_VALUES)
        parts = [flat[::stride], flat.min()[None], flat.max()[None]] if stride > 1 else [flat]
        plain = (p.detach().cpu().double().numpy() if hasattr(p, "cpu") else p for p in parts)
        values = numpy.concatenate(list(plain)).astype(float)
        finite = values[numpy.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
        # A mask's huge fill would drown every other difference.
        masked = values <= (_MASKED if high < -_MASKED / 10 else -numpy.inf)
        kept = numpy.where(numpy.isfinite(values) & ~masked, values, 0).clip(-1e100, 1e100)
        buckets = numpy.arange(len(kept)) % _BUCKETS
        return fields | {
            "low": float(low),
            "high": float(high),
            "nans": int(numpy.isnan(values).sum()),
            "infinite": int(numpy.isinf(values).sum()),
            "overflows": int(numpy.isposinf(values).sum()),
            "masked": int(masked.sum()),
            "sketch": numpy.bincount(buckets, kept * self.signs[: len(kept)]).tolist(),
        }


def _with_body(frame: FrameType) -> Any:
    """The block of the `with` statement that a frame is entering, as code."""
    for node in ast.walk(ast.parse("".join(linecache.getlines(_file(frame))))):
        if isinstance(node, ast.With) and node.lineno <= frame.f_lineno < node.body[0].lineno:
            with suppress(SyntaxError):  # It returns.
                code = compile(ast.Module(node.body, []), _file(frame), "exec")
                names = (name for name in ("co_name", "co_qualname") if hasattr(code, name))
                return code.replace(**{name: getattr(frame.f_code, name) for name in names})
    return None


def _callers(frame: FrameType | None) -> Any:
    while frame:
        yield frame
        frame = frame.f_back


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _name(frame: FrameType) -> str:
    return getattr(frame.f_code, "co_qualname", frame.f_code.co_name)


def _is_named(frame: FrameType) -> bool:
    return not frame.f_code.co_name.startswith("<")


def _is_product(frame: FrameType) -> bool:
    path = relative(_file(frame))
    return path is not None and path not in TESTS


def _type(value: Any) -> str:
    return str(getattr(value, "dtype", value)).removeprefix("torch.")


def _is_half(value: Any) -> bool:
    return _type(value) in ("float16", "bfloat16")


def _address(array: Any) -> int:
    return int(array.untyped_storage().data_ptr()) if hasattr(array, "cpu") else id(array)
