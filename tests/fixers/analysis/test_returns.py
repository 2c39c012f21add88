import sys
from contextlib import suppress

import pytest

from fixers.analysis.probes.returns import probe


class Counter:
    def step(self, by):
        self.total = 1 // by


@pytest.mark.parametrize(("by", "described"), [(1, "Counter(total=1)"), (0, "an exception")])
def test_a_method_is_described_by_its_state_unless_it_raised(by, described):
    seen, previous = [], sys.gettrace()

    def trace(frame, event, arg):
        if event == "return" and frame.f_code is Counter.step.__code__:
            seen.append(probe(frame, arg))
        return trace

    with suppress(ZeroDivisionError):
        sys.settrace(trace)
        try:
            Counter().step(by)
        finally:
            sys.settrace(previous)
    assert seen == [described]
