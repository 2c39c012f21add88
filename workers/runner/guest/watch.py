"""Makes one Python process of a run report its imports, stacks, errors and children."""

from __future__ import annotations

import atexit
import faulthandler
import functools
import os
import re
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

from . import TRIAL_VARIABLE, raised
from .record import GUEST_FOLDER, Recorder
from .tracer import Tracer
from .unset import watch_variables

STACK_SIGNAL = signal.SIGURG
"""Asks for every thread's stack. Programs that do not know it ignore it."""
_PARENT_VARIABLE = "_REPAIR_BOT_PARENT"
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "RANK")
_MOST_ERRORS = 200

_watch: Watch | None = None


def start() -> Watch:
    global _watch  # noqa: PLW0603
    if _watch is None:
        _watch = Watch(Recorder(os.environ[TRIAL_VARIABLE]))
    return _watch


def before(owner: Any, name: str, callback: Callable[..., None]) -> None:
    """Call `callback` with the arguments of each call to `owner.name`, before it runs."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with suppress(Exception):
            callback(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, wrapper)


class Watch:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.tracer = Tracer(recorder)
        self.is_descendant = True
        """False in pytest's own process, whose errors the plugin reports."""
        self.on_import: list[Callable[[ModuleSpec], None]] = [self._note_import]
        self._own_names = frozenset(recorder.spec["own_names"])
        self._checkout = tuple(recorder.spec["checkout"])
        self._errors = 0
        self._records_forks = True
        self._record_start()
        self._watch_errors()
        self._watch_children()
        watch_variables(recorder)
        # Unlike a finder, this sees what the finders settled on, and is gone before a module runs.
        before(sys.modules["_frozen_importlib"], "module_from_spec", self._on_module)
        before(os, "_exit", lambda _status: self._on_end())
        atexit.register(self._on_end)
        self.after_import("torch.distributed.distributed_c10d", self._watch_groups)
        self.tracer.install()

    def catch_fatal_signals(self) -> None:
        faulthandler.enable(self._stacks)

    def fork_unrecorded(self) -> int:
        """As `os.fork`, for a child that goes on as this process."""
        self._records_forks = False
        child = os.fork()
        self._records_forks = True
        return child

    def after_import(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        """Call `callback` with a module once it is loaded, which may be now."""

        def on_import(spec: ModuleSpec) -> None:
            if spec.name != name:
                return
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_call(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                callback(module)

            loader.exec_module = execute_and_call

        if name in sys.modules:
            callback(sys.modules[name])
        self.on_import.append(on_import)

    def note_file(self, name: str, file: str) -> None:
        if path := self.recorder.relative(file):
            self.recorder.emit("import", path=path)
        elif name in self._own_names or file.startswith(self._checkout):
            self.recorder.emit("foreign", name=name, path=file)

    def _record_start(self) -> None:
        recorder = self.recorder
        rank = next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), None)
        argv = getattr(sys, "orig_argv", None) or ["python", *getattr(sys, "argv", ())]
        recorder.emit("process", parent=os.environ.get(_PARENT_VARIABLE), argv=argv[:8], rank=rank)
        os.environ[_PARENT_VARIABLE] = recorder.process
        if len(getattr(sys, "argv", ())) and os.path.isfile(sys.argv[0]):
            self.note_file("__main__", sys.argv[0])
        self._stacks = os.open(recorder.file("stacks"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        faulthandler.register(STACK_SIGNAL, self._stacks)
        self.catch_fatal_signals()

    def _watch_groups(self, c10d: ModuleType) -> None:
        """A rank that `multiprocessing` started has its number in no variable."""

        def note_rank(group: Any) -> None:
            self.recorder.emit("rank", rank=group.rank())

        with suppress(AttributeError):
            before(c10d, "_update_default_pg", note_rank)

    def _on_end(self) -> None:
        self.tracer.flush()
        if last := self.tracer.last_line:
            self.recorder.emit("left", frame=dict(zip(("path", "line", "function"), last)))

    def _on_module(self, spec: ModuleSpec) -> None:
        for callback in self.on_import:
            callback(spec)

    def _note_import(self, spec: ModuleSpec) -> None:
        if spec.has_location and spec.origin:
            self.note_file(spec.name, spec.origin)

    def _watch_errors(self) -> None:
        before(sys, "excepthook", lambda _kind, error, _tb: self._report(error, fatal=True))
        before(threading, "excepthook", lambda args: self._report(args.exc_value, fatal=False))
        before(sys, "exit", self._on_exit)
        before(os, "_exit", self._on_exit)
        # Pools, servers and loggers catch an error and format it; the text may go nowhere.
        before(traceback.TracebackException, "__init__", self._on_format)

    def _on_exit(self, status: object = None) -> None:
        if status:
            self._report(sys.exc_info()[1], fatal=True)

    def _on_format(self, _self: object, _kind: object, error: Any, *_: Any, **options: Any) -> None:
        if options.get("_seen") is None:  # It is set for the causes of the one being formatted.
            callers = (frame.f_code.co_name for frame, _ in raised.callers(sys._getframe()))
            ends_process = list(callers)[-7:].count("_bootstrap") > 0
            self._report(error, fatal=ends_process)

    def _report(self, error: BaseException | None, fatal: bool) -> None:
        if not self.is_descendant or not isinstance(error, Exception):
            return
        self._errors += 1
        if fatal or self._errors <= _MOST_ERRORS:
            self.tracer.flush()
            self.recorder.emit("error", chain=raised.chain(error, self.recorder), fatal=fatal)

    def _watch_children(self) -> None:
        os.register_at_fork(after_in_child=self._after_fork)
        popen: Any = subprocess.Popen
        execute = popen._execute_child
        at = execute.__code__.co_varnames.index("env")

        def execute_watched(*args: Any) -> Any:
            self.recorder.emit("launch")
            self._note_git(args[1])
            return execute(*args[:at], self._watched(args[at]), *args[at + 1 :])

        popen._execute_child = execute_watched
        before(os, "system", self._note_git)

    def _note_git(self, command: object) -> None:
        if re.search(r"\bgit\b", str(command)):
            self.recorder.emit("git")

    def _watched(self, env: Any) -> Any:
        """A child's variables, with ours put back if the test chose its own."""
        chosen = os.environ if env is None else env
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in chosen.items()}
        path = [entry for entry in variables.get("PYTHONPATH", "").split(os.pathsep) if entry]
        if env is None and GUEST_FOLDER in path[:1] and TRIAL_VARIABLE in variables:
            return None
        return {
            **variables,
            "PYTHONPATH": os.pathsep.join(dict.fromkeys([GUEST_FOLDER, *path])),
            TRIAL_VARIABLE: self.recorder.folder,
            _PARENT_VARIABLE: self.recorder.process,
        }

    def _after_fork(self) -> None:
        if not self._records_forks:
            return
        self.is_descendant = True
        self.recorder.begin()
        for probe in self.tracer.probes:
            probe.forget()
        with suppress(OSError):
            self._record_start()
