"""Makes one call, and describes all that came of it."""

from __future__ import annotations

import dis
import inspect
import io
import random
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from types import FrameType
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from workers.verify.replay.probes.fingerprint import NOW, Fingerprint, steady
    from workers.verify.replay.probes.spelling import sketched

_MOST_YIELDS = 200


def outcome_of(
    call: Callable[[], Any], state: Callable[[], dict[str, Any]], paths: list[str], later: float
) -> dict[str, Any]:
    """`state` gives what the call may change. Lines are traced in `paths`."""
    before, lines = Fingerprint(state()), set[str]()
    printed, results = io.StringIO(), dict[str, Any]()
    outcome: dict[str, Any] = {}
    with _clock(later), redirect_stdout(printed), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        _seed()
        try:
            # A probe runs inside a trace function, where tracing is off.
            results["result"] = sys.call_tracing(_traced, (call, paths, lines))
            outcome["text"] = f"returns {sketched(results['result'])}"
        except (Exception, SystemExit) as error:
            name, message = type(error).__name__, steady(str(error))[:200]
            outcome.update(raised=name, text=f"raises {name}", message=message)
            outcome["is_refusal"] = _is_refusal(error)
    if printed.getvalue():
        results["the output"] = printed.getvalue()
    if warned:
        results["the warnings"] = sorted({str(warning.message) for warning in warned})
    returned, after = Fingerprint(results), Fingerprint(state())
    changed = {path: part for path, part in after.parts.items() if before.parts.get(path) != part}
    gone = dict.fromkeys(before.parts.keys() - after.parts.keys(), "gone")
    parts = {**gone, **changed, **returned.parts}
    is_partial = (
        bool(returned.unread) or after.is_cut or not changed.keys().isdisjoint(after.unread)
    )
    is_partial = is_partial or NOW in str(parts)
    return {**outcome, "parts": parts, "is_partial": is_partial, "lines": sorted(lines)}


def _traced(call: Callable[[], Any], paths: list[str], lines: set[str]) -> Any:
    known: dict[str, str | None] = {}

    def trace(frame: FrameType, event: str, arg: Any) -> Any:
        file = frame.f_code.co_filename
        if file not in known:
            known[file] = max((p for p in paths if file.endswith(f"/{p}")), key=len, default=None)
        if event == "line":
            lines.add(f"{known[file]}:{frame.f_lineno}")
        return trace if known[file] else None

    tracer = sys.gettrace()
    sys.settrace(trace)
    try:
        return _finished(call())
    finally:
        sys.settrace(tracer)


def _finished(result: Any) -> Any:
    """What a coroutine or an iterator gives, as nothing of it has run yet."""
    if inspect.isasyncgen(result):
        result = _collect(result)
    if inspect.iscoroutine(result):
        import asyncio

        # The test's own loop may be running, further up this stack.
        running = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(result)
        finally:
            loop.close()
            asyncio._set_running_loop(running)
    is_lazy = isinstance(result, Iterator) and not isinstance(result, io.IOBase)
    return list(islice(result, _MOST_YIELDS)) if is_lazy else result


async def _collect(generator: Any) -> list[Any]:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == _MOST_YIELDS:
            break
    return items


def _is_refusal(error: BaseException) -> bool:
    """Whether a `raise` or an `assert` raised it, and not an operation that went wrong."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    operation: int = last.tb_frame.f_code.co_code[last.tb_lasti]
    return dis.opname[operation] == "RAISE_VARARGS"


def _seed() -> None:
    random.seed(0)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(0)
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` is slow until CUDA has started.
        (torch if torch.cuda.is_initialized() else torch.default_generator).manual_seed(0)


@contextmanager
def _clock(later: float) -> Iterator[None]:
    """No sleeping, and a clock that is `later` seconds ahead."""
    now, sleep = time.time, time.sleep
    vars(time).update(time=lambda: now() + later, sleep=lambda _seconds: None)
    try:
        yield
    finally:
        vars(time).update(time=now, sleep=sleep)
