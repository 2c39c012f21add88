"""Records, at each new peak, the lines whose allocations are still alive."""

from __future__ import annotations

import sys
import tracemalloc
import weakref
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import Any

DEVICE = "cpu"
record, relative = globals()["record"], globals()["relative"]

_DEPTH, _MOST_LINES = 30, 5
_GROWTH, _LEAST_BYTES = 1.05, 2**19


def probe(frame: FrameType, arg: Any) -> None:
    if sys.getprofile() is None:
        _Holders(frame)


class _Holders:
    """`tracemalloc` sees Python's and NumPy's memory, but not torch's."""

    def __init__(self, test: FrameType) -> None:
        self.test, self.peak, self.in_tensors = test, 0, 0
        self.storages: dict[int, tuple[Any, int]] = {}
        self.torch: Any = sys.modules.get("torch")
        if self.torch:
            methods = {"__torch_function__": lambda _, *call: self._on_function(*call)}
            self.mode = type("Mode", (self.torch.overrides.TorchFunctionMode,), methods)()
            self.mode.__enter__()
        if DEVICE == "cpu":
            tracemalloc.start(_DEPTH)
        sys.setprofile(self._on_event)

    def _on_event(self, frame: FrameType, event: str, arg: Any) -> None:
        total = self.in_tensors + tracemalloc.get_traced_memory()[0]
        if total > self.peak * _GROWTH + _LEAST_BYTES:
            self.peak = total
            # At once, as the process may be killed for its size.
            record([[*place, size] for place, size in self._by_line().most_common(_MOST_LINES)])
        if event == "return" and frame is self.test:
            sys.setprofile(None)
            tracemalloc.stop()
            if self.torch:
                self.mode.__exit__(None, None, None)

    def _on_function(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        with suppress(Exception):  # Not every kind of tensor has a storage.
            given = [t.untyped_storage() for t in args if isinstance(t, self.torch.Tensor)]
            for one in result if isinstance(result, (tuple, list)) else [result]:
                if isinstance(one, self.torch.Tensor) and one.device.type == DEVICE:
                    self._hold(one.untyped_storage(), given)
        return result

    def _hold(self, storage: Any, given: list[Any]) -> None:
        address = storage.data_ptr()
        if address in self.storages or address in (one.data_ptr() for one in given):
            return
        frame: Any = sys._getframe()
        while not relative(frame.f_code.co_filename):
            frame = frame.f_back
        place = (relative(frame.f_code.co_filename), frame.f_lineno)
        self.storages[address] = (place, storage.nbytes())
        self.in_tensors += storage.nbytes()
        weakref.finalize(storage, self._release, address)

    def _release(self, address: int) -> None:
        self.in_tensors -= self.storages.pop(address)[1]

    def _by_line(self) -> Counter[tuple[str, int]]:
        sizes: Counter[tuple[str, int]] = Counter()
        for place, size in list(self.storages.values()):
            sizes[place] += size
        is_tracing = tracemalloc.is_tracing()
        for group in tracemalloc.take_snapshot().statistics("traceback") if is_tracing else ():
            places = ((relative(f.filename), f.lineno) for f in reversed(group.traceback))
            if place := next((place for place in places if place[0]), None):
                sizes[place] += group.size
        return sizes
