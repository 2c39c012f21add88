"""The probe at a function's entry: it replays the call as it is, and with varied arguments."""

from __future__ import annotations

import copy
import gc
import inspect
import os
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from types import CellType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workers.verify.replay.probes.fingerprint import Fingerprint, is_array, is_mock
    from workers.verify.replay.probes.isolation import run_apart
    from workers.verify.replay.probes.outcome import outcome_of
    from workers.verify.replay.probes.spelling import sketched, spelt
    from workers.verify.replay.probes.variations import Steps, Variant, labels, places, variations

# Set by the caller.
NAME = ""
RECEIVER: str | None = None
LITERALS: list[Any] = []
TRACED: list[str] = []
CONTROL = False
SECONDS = 0.0

_MOST_READ, _MOST_REPLAYED, _MOST_VARIED, _MOST_VARIED_IN_ALL = 300, 24, 3, 9
_MOST_SEEN, _CONTROL_LATER = 4, 61.0


class Call:
    def __init__(self, frame: FrameType, model: FunctionType | None) -> None:
        code, values = frame.f_code, frame.f_locals
        cells = tuple(CellType(values[n]) if n in values else CellType() for n in code.co_freevars)
        self.function = FunctionType(code, frame.f_globals, None, None, cells)
        if model:
            self.function.__defaults__ = model.__defaults__
            self.function.__kwdefaults__ = model.__kwdefaults__
        self.parameters = inspect.signature(self.function).parameters
        self.arguments = {name: values[name] for name in self.parameters}
        # The trees may differ in a default, and the call is the same for all that.
        self.omitted = {n for n, p in self.parameters.items() if values[n] is p.default}
        given = Fingerprint({n: v for n, v in self.arguments.items() if n not in self.omitted})
        self.inputs = {**given.parts, **dict.fromkeys(sorted(self.omitted), "default")}
        self._shared = given.shared
        self._holds_a_graph = any(part == "CUDAGraph" for part in given.parts.values())

    def replay(self, variation: Variant | None, later: float) -> dict[str, Any]:
        if self._holds_a_graph:
            return {"skipped": "a CUDA graph would not use copies of its buffers"}
        for mock in filter(is_mock, self._shared):
            mock.reset_mock()
        arguments = self._varied(variation)
        bound = inspect.BoundArguments(inspect.signature(self.function), arguments)
        line = self._line(arguments, variation)
        given = (v for n, v in arguments.items() if n != RECEIVER or not NAME.endswith(".__init__"))
        has_names = not all(map(spelt, given))
        call = partial(self.function, *bound.args, **bound.kwargs)
        outcome = outcome_of(call, lambda: {**self._outer_state(), **arguments}, TRACED, later)
        return {**outcome, "call": line, "has_names": has_names}

    def _varied(self, variation: Variant | None) -> dict[str, Any]:
        memo = {id(value): value for value in self._shared}
        for value in places(self.arguments, None).values():
            if is_array(value) and getattr(value, "grad_fn", None):
                memo[id(value)] = value.detach().clone()  # torch refuses to copy these.
        arguments = copy.deepcopy(self.arguments, memo)
        if variation:
            *owners, last = variation.steps
            value = copy.deepcopy(variation.value)
            if owners:
                owner = arguments[owners[0]]
                for name in owners[1:]:
                    owner = getattr(owner, name)
                if any(owner is shared for shared in self._shared):
                    raise TypeError
                object.__setattr__(owner, last, value)
            else:
                arguments[last] = value
        return arguments

    def _outer_state(self) -> dict[str, Any]:
        """The variables of the module, and of enclosing functions, that the function names."""
        code, module = self.function.__code__, self.function.__globals__
        found = {name: module[name] for name in code.co_names if name in module}
        for name, cell in zip(code.co_freevars, self.function.__closure__ or ()):
            with suppress(ValueError):
                found[name] = cell.cell_contents
        return {n: v for n, v in found.items() if not (callable(v) or inspect.ismodule(v))}

    def _line(self, arguments: dict[str, Any], variation: Variant | None) -> str:
        """What has no short spelling goes by its parameter's name."""
        varied = variation.steps[0] if variation else None
        texts = {name: spelt(value) or name for name, value in arguments.items()}
        if RECEIVER and texts[RECEIVER] == RECEIVER and not isinstance(arguments[RECEIVER], type):
            kind = type(arguments[RECEIVER]).__name__
            texts[RECEIVER] = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        head, words, by_name = NAME.rpartition(".")[2], [], False
        for name, parameter in self.parameters.items():
            if name == RECEIVER:
                head = NAME.split(".")[-2] if head == "__init__" else f"{texts[name]}.{head}"
            elif name in self.omitted and name != varied:
                by_name = True
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                stars = "*" if parameter.kind is parameter.VAR_POSITIONAL else "**"
                words += [stars + texts[name]] if arguments[name] else []
            else:
                by_name = by_name or parameter.kind is parameter.KEYWORD_ONLY
                words.append(f"{name}={texts[name]}" if by_name else texts[name])
        line = f"{head}({', '.join(words)})"
        if variation and varied and texts[varied] == varied:
            place, value = ".".join(variation.steps), variation.value
            if text := spelt(value):
                return f"{place} = {text}; {line}"
            return f"{line}  # {place} is {sketched(value)}"
        return line


class Replayer:
    def __init__(self, frame: FrameType) -> None:
        self._start = frame.f_lasti
        owners = (one for one in gc.get_referrers(frame.f_code) if isinstance(one, FunctionType))
        self._model = next(owners, None)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._known: set[tuple[str, str]] = set()
        self._seen: dict[Steps, list[Any]] = {}
        self._spent = 0.0

    def on_entry(self, frame: FrameType) -> dict[str, Any] | None:
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        # A generator is entered again each time that it resumes.
        if frame.f_lasti != self._start or not self._may("read", test, _MOST_READ):
            return None
        # To read a tensor now would end the capture. The warm-up made the same call.
        cuda = sys.modules.get("torch.cuda")
        if cuda and cuda.is_initialized() and cuda.is_current_stream_capturing():
            return None
        call = Call(frame, self._model)
        if (key := (test, str(call.inputs))) in self._known:
            return None
        self._known.add(key)
        if self._spent > SECONDS or not self._may("replay", test, _MOST_REPLAYED):
            return {"is_left_out": True} if self._may("note", test, 1) else None
        start = time.monotonic()
        try:
            return self._replay(call, test)
        finally:
            self._spent += time.monotonic() - start

    def _may(self, action: str, test: str, most: int) -> bool:
        self._counts[action, test] += 1
        return self._counts[action, test] <= most

    def _replay(self, call: Call, test: str) -> dict[str, Any]:
        values = places(call.arguments, RECEIVER)
        for name, parameter in call.parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                values.pop((name,), None)
        varied: list[Variant] = []
        if self._may("vary", test, _MOST_VARIED) and self._may("vary", "*", _MOST_VARIED_IN_ALL):
            varied = variations(values, LITERALS, self._seen)
        outcomes = run_apart([partial(call.replay, one, 0) for one in (None, *varied)])
        controls = _controls(call, varied, outcomes[0]) if CONTROL else []
        for steps, value in values.items():
            if spelt(value) and len(self._seen.setdefault(steps, [])) < _MOST_SEEN:
                with suppress(Exception):
                    self._seen[steps].append(copy.deepcopy(value))
        replays = [
            {"change": one and _change(one), "outcome": outcome, "control": control}
            for one, outcome, control in zip_longest((None, *varied), outcomes, controls)
        ]
        used = {".".join(steps): labels(value) for steps, value in values.items()}
        return {"inputs": call.inputs, "used": used, "replays": replays}


def _controls(call: Call, varied: list[Variant], outcome: dict[str, Any]) -> list[Any]:
    """The call once more, a while later. Its variations too, if it is not repeatable."""
    (first,) = run_apart([partial(call.replay, None, _CONTROL_LATER)])
    if first == outcome:
        return [first]
    return run_apart([partial(call.replay, one, _CONTROL_LATER) for one in (None, *varied)])


def _change(variation: Variant) -> dict[str, str]:
    steps, value, aspect, label = variation
    exact = str(Fingerprint({"": value}).parts)[:2000]
    return {"place": ".".join(steps), "aspect": aspect, "label": label, "value": exact}


_replayer: list[Replayer] = []


def probe(frame: FrameType, arg: Any) -> dict[str, Any] | None:
    if frame.f_code.co_name != NAME.rpartition(".")[2]:
        return None
    if not _replayer:
        _replayer.append(Replayer(frame))
    return _replayer[0].on_entry(frame)
