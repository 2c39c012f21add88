import sys
import threading
from types import SimpleNamespace

import numpy
import pytest

from workers.verify.replay.outcomes import CallOutcome, Recorded
from workers.verify.replay.probes.fingerprint import Fingerprint
from workers.verify.replay.runs import probe_text


def differences(one, other):
    first, second = (CallOutcome(parts=Fingerprint({"result": v}).parts) for v in (one, other))
    return first.differences(second)


@pytest.mark.parametrize(
    ("dtype", "error", "is_same"),
    [("float32", 1e-6, True), ("float32", 1e-3, False), ("float16", 1e-3, True)],
)
def test_arrays_are_compared_by_the_tolerance_of_their_dtype(dtype, error, is_same):
    ones = numpy.ones(8, dtype)
    assert (not differences(ones, ones + error)) == is_same


def test_one_changed_item_of_a_large_array_shows():
    changed = numpy.ones(1000, "float32")
    changed[501] = 2
    assert differences(numpy.ones(1000, "float32"), changed) == ["result"]


def test_addresses_and_the_order_of_a_set_do_not_count():
    one, other = ([repr(object()), threading.Lock(), set(keys)] for keys in ((0, 8), (8, 0)))
    assert not differences(one, other)


def test_with_cuda_started_calls_are_replayed_on_copies_and_not_in_a_fork(monkeypatch):
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: False,
        synchronize=lambda: None,
    )
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    monkeypatch.delattr("os.fork")
    monkeypatch.setattr("sys.addaudithook", lambda hook: None)  # One could never be removed.
    names, seen = {"__name__": "probe"}, []
    exec(probe_text(NAME="push", SECONDS=60), names)

    def push(items):
        items.append(1)
        return len(items)

    items, tracer = [5], sys.gettrace()
    sys.settrace(lambda frame, event, arg: seen.append(names["probe"](frame, arg)))
    try:
        push(items)
    finally:
        sys.settrace(tracer)
    told = {one.outcome.call: one.outcome.text for one in Recorded(**seen[0]).replays}
    assert (told["push([5])"], told["push([])"]) == ("returns 2", "returns 1")
    assert items == [5, 1]
