"""A stand-in for CUDA graphs on the CPU. The fixer's examples run on real ones."""

import sys
from contextlib import contextmanager

import pytest
import torch
from torch.overrides import _get_current_function_mode_stack, _pop_mode
from torch.utils._python_dispatch import TorchDispatchMode


class CUDAGraph(TorchDispatchMode):
    """Like the real one, it repeats operations on the same memory, and refuses to be read."""

    capturing = False

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        indices = args[1] if func.__name__.startswith(("index.", "index_put")) else ()
        is_masked = any(index is not None and index.dtype == torch.bool for index in indices)
        if is_masked or func.__name__.startswith(("_local_scalar", "lift_fresh")):
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        result = func(*args, **(kwargs or {}))
        self.calls += [] if func.is_view else [(func, args, kwargs or {}, result)]
        return result

    def replay(self):
        for func, args, kwargs, result in self.calls:
            result.copy_(func(*args, **kwargs))


@contextmanager
def capture(graph):
    CUDAGraph.capturing = True
    try:
        with graph:
            yield
    finally:
        CUDAGraph.capturing = False


@pytest.fixture(autouse=True)
def graphs_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", CUDAGraph)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: CUDAGraph.capturing)
    yield
    vars(sys).pop("captured", None)
    while _get_current_function_mode_stack():
        _pop_mode()
