"""Varies the clock and the order of threads, to say which of them decides a test's result.

Each condition is a line of Python, so the command that repeats a failure needs nothing else.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from workers.runner.trial import Run, Trial
from workers.trials.harness import Harness

_CONFIRMATIONS = 4
_STANDS = "the clock stands at "
_READS_CLOCK = re.compile(
    r"\b(time|monotonic|perf_counter)(_ns)?\(|\.(now|utcnow|today)\b|time\.(gm|local|strf)time\("
)
_USES_THREADS = re.compile(r"Thread|\bTimer\(|to_thread|run_in_executor")
# The other clocks follow `time.time`. Each is replaced only if the test's code names it.
_CLOCKS = {
    r"\bperf_counter": "time.perf_counter, time.perf_counter_ns = time.time, time.time_ns",
    r"\bmonotonic": "time.monotonic, time.monotonic_ns = time.time, time.time_ns",
    r"(gm|local|time\.strf)time": (
        "time.gmtime = lambda s=None, f=time.gmtime: f(s or time.time()); "
        "time.localtime = lambda s=None, f=time.localtime: f(s or time.time()); "
        "time.strftime = lambda form, t=None, f=time.strftime: f(form, t or time.localtime())"
    ),
    r"\.(now|utcnow|today)\b": (
        "import ctypes, datetime, gc; gc.get_referents(vars(datetime.datetime))[0].update("
        "now=classmethod(lambda c, tz=None: c.fromtimestamp(time.time(), tz)), "
        "utcnow=classmethod(lambda c: c.utcfromtimestamp(time.time()))); "
        "ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))"
    ),
}


class Condition(NamedTuple):
    when: str
    prelude: str
    is_usual: bool = True
    """False if a sound test could fail under it too."""


_SCHEDULES = (
    Condition(
        "threads take turns at every line",
        "import itertools, threading, time; n = itertools.count(); "
        "turn = lambda *_: (time.sleep(0.0002) or turn) if next(n) < 4000 else None; "
        "threading.settrace(turn)",
    ),
    Condition(
        "threads start late, the last one first",
        "import itertools, sys, threading, time; n = itertools.count(1); "
        "threading.setprofile(lambda *_: sys.setprofile(None) or time.sleep(0.3 / next(n)))",
        is_usual=False,
    ),
    Condition(
        "each thread ends before its starter goes on",
        "import threading; start = threading.Thread.start; "
        "threading.Thread.start = lambda self: start(self) or self.join(0.5)",
        is_usual=False,
    ),
    Condition("threads are left alone", "pass"),
)


class Trigger(NamedTuple):
    sentence: str
    run: Run
    """One that fails under the condition."""


def trigger(
    trial: Trial, fails: Callable[[Run], bool], harness: Harness, *, has_failed: bool = True
) -> Trigger | None:
    """The condition under which a trial always fails, where it always passes under another.

    Unless it `has_failed` here, an unusual condition counts only by giving the ticket's error.
    """
    traced = harness.run(trial.model_copy(update={"trace": True}))
    files = ((harness.source[p], at) for p, at in traced.executed.items() if p in harness.source)
    code = "".join(line for file, at in files for n in at for line in file.lines[n - 1 : n])
    causes = {
        "the clock": list(_clocks(code)) if _READS_CLOCK.search(code) else [],
        "the order of threads": list(_SCHEDULES) if _USES_THREADS.search(code) else [],
    }

    def under(condition: Condition, take: int = 0) -> Trial:
        # A stopped clock can keep a test waiting for ever.
        fields = {"prelude": condition.prelude, "timeout": 10 + 3 * traced.seconds}
        env = {**trial.env, "REPAIR_BOT_TAKE": str(take)}
        return trial.model_copy(update={**fields, "env": env, "cold": take == _CONFIRMATIONS})

    def confirmed(some: list[Condition], holds: Callable[[Run], bool]) -> Condition | None:
        takes = range(1, _CONFIRMATIONS + 1)
        steady = (c for c in some[:2] if all(holds(harness.run(under(c, n))) for n in takes))
        return next(steady, None)

    for cause, all_conditions in causes.items():
        runs: dict[Condition, Run] = {}
        for condition in (
            c for c in all_conditions if has_failed or c.is_usual or harness.request.error
        ):
            runs[condition] = harness.run(under(condition))
            if cause == "the clock" and runs[condition].timed_out:
                break
        failing = [condition for condition, run in runs.items() if fails(run)]
        passing = [c for c, run in runs.items() if run.passed and (has_failed or c.is_usual)]
        bad = confirmed(failing, fails) if passing else None
        if bad and (good := confirmed(passing, lambda run: run.passed)):
            others = [c.when.removeprefix(_STANDS) for c in failing if c != bad and c.is_usual]
            sentence = (
                f"It depends on {cause}: it fails every time when {bad.when}, "
                f"and passes every time when {good.when}."
            )
            if others and len(failing) < len(runs) - 1 and cause == "the clock":
                sentence += f" It also failed at {'; '.join(others[:3])}."
            return Trigger(sentence, runs[bad])
    return None


def _clocks(code: str) -> Iterator[Condition]:
    """Each day of next week at another hour, and the ends of the month and of the year."""
    today = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    monday = today + timedelta(days=7 - today.weekday())
    step = timedelta(days=1, hours=3, minutes=59, seconds=59, microseconds=142_857)
    month = (today.replace(day=28) + timedelta(days=4)).replace(day=1)
    ends = (month, month.replace(year=today.year + 1, month=1))
    moments = [
        *(monday + day * step for day in (3, 0, 1, 2, 4, 5, 6)),
        *(end - timedelta(microseconds=1) for end in dict.fromkeys(ends)),
    ]
    others = [line for pattern, line in _CLOCKS.items() if re.search(pattern, code)]

    def clock(moment: datetime, step: int) -> str:
        start = round(moment.timestamp() * 1e6) * 1000
        own = f"time.time_ns = itertools.count({start}, {step}).__next__"
        seconds = "time.time = lambda: time.time_ns() / 1e9"
        return "; ".join(["import itertools, time", own, seconds, *others])

    for moment in moments:
        yield Condition(f"{_STANDS}{moment:%A %Y-%m-%d %H:%M:%S}", clock(moment, 0))
    ticking = clock(moments[0], 10**9)
    yield Condition("the clock moves on a second between readings", ticking, is_usual=False)
