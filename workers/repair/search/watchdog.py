"""Interrupts a fixer that computes past the budget, which otherwise only runs would check."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from workers.trials.budget import Budget, OutOfTime

# By then a fixer that waited for a run has had its own `OutOfTime`.
_LEAST_GRACE, _SHARE_OF_GRACE = 1, 0.02


@contextmanager
def interrupted_when_late(budget: Budget) -> Iterator[None]:
    """Raises `OutOfTime` wherever this thread is. A signal would reach only the main thread."""
    thread, is_over, lock = ctypes.c_ulong(threading.get_ident()), False, threading.Lock()

    def interrupt() -> None:
        with lock:
            if not is_over:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))

    grace = max(_LEAST_GRACE, _SHARE_OF_GRACE * budget.total)
    timer = threading.Timer(min(max(budget.left, 0) + grace, threading.TIMEOUT_MAX), interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        with lock:
            is_over = True
        timer.cancel()
