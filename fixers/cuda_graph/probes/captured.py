"""Notes the memory that CUDA graphs capture, and describes the buffers that a line names."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

# Set by the caller.
STEP = ""
BUFFER = ""
PART = ""


def _start(torch: Any) -> Any:
    class Capture(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            # Tensors by address. They are kept, so that no address is used twice.
            self.memory: dict[str, dict[int, Any]] = {"read": {}, "written": {}, "made": {}}
            self.seen: list[Any] = []

        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = func(*args, **(kwargs or {}))
            name = getattr(func, "__name__", "")
            if name != "__get__" and torch.cuda.is_current_stream_capturing():
                read, written, made = self.memory.values()
                given = _memory(torch, [args, kwargs])
                read.update({at: one for at, one in given.items() if at not in made})
                made.update(
                    {at: one for at, one in _memory(torch, result).items() if at not in read}
                )
                if name == "__setitem__" or (name.endswith("_") and not name.endswith("__")):
                    written.update(_memory(torch, args[:1]))
            return result

    return Capture().__enter__()


def _memory(torch: Any, value: Any) -> dict[int, Any]:
    if isinstance(value, torch.Tensor):
        return {value.untyped_storage().data_ptr(): value}
    items = value.values() if isinstance(value, dict) else value
    parts = items if isinstance(value, (list, tuple, dict)) else ()
    return {at: one for part in parts for at, one in _memory(torch, part).items()}


def probe(frame: FrameType, arg: Any) -> dict[str, Any] | None:
    torch, shared = sys.modules["torch"], vars(sys)
    if "captured" not in shared:
        shared["captured"] = _start(torch)
    capture = shared["captured"]
    if STEP == "end":
        return {name: list(tensors) for name, tensors in capture.memory.items()}
    if STEP == "start":
        return None
    names = {**frame.f_globals, **frame.f_locals}
    try:
        buffer = eval(BUFFER, names) if BUFFER else arg
    except (AttributeError, LookupError, NameError):
        buffer = None
    if not isinstance(buffer, torch.Tensor):
        return {"is_unset": buffer is None}
    capture.seen.append(buffer)
    (address,) = _memory(torch, buffer)
    facts = {"address": address, "shape": list(buffer.shape), "has_grad": buffer.requires_grad}
    if PART and not torch.cuda.is_current_stream_capturing():
        facts["is_partial"] = eval(PART, names).numel() < buffer.numel()
        facts["is_zero"] = not buffer.any().item()
    return facts
