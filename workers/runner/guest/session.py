"""The main process of a run: pytest, or a snippet."""

from __future__ import annotations

import atexit
import json
import os
import resource
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from . import raised, rewritten, watch
from .seeding import SEEDERS, seed_generators
from .selection import path_of

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main(*plugins: object) -> NoReturn:
    status = _run(list(plugins))
    # What the interpreter would do on its way out, less the slow unloading of modules.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # A test closed or replaced it.
            stream.flush()
    os._exit(status)


def _run(plugins: list[object]) -> int:
    watching = watch.start()
    watching.is_descendant = False
    recorder = watching.recorder
    with open(os.path.join(recorder.folder, "session.json"), encoding="utf-8") as file:
        spec = json.load(file)
    recorder.emit("session")
    known = set(sys.modules)
    seed_generators(spec["seed"], watching)
    status = _evaluate(spec["code"], watching) if "code" in spec else _test(spec, watching, plugins)
    watching.tracer.flush()
    files = {name: _file_of(name) for name in list(sys.modules) if name not in known}
    for name, file_name in files.items():
        watching.note_file(name, file_name)  # pytest can load a test without the import system.
    recorder.emit(
        "finished",
        status=status,
        installed=[name for name, file_name in files.items() if "-packages/" in file_name],
        generators=[name for name in SEEDERS if name in sys.modules],
        memory=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT,
        gpu_memory=_peak_gpu_memory(),
    )
    return status


def _test(spec: dict[str, Any], watching: watch.Watch, plugins: list[object]) -> int:
    import pytest

    from . import addopts
    from .plugin import Reporter

    root = watching.recorder.spec["root"]
    files = dict.fromkeys(os.path.join(root, path_of(test)) for test in spec["tests"])
    args = [*spec["args"], *addopts.ARGS, *map(os.path.normpath, files)]
    reporter = Reporter(watching, spec["tests"], spec["done"], spec["limits"])
    plugins = [
        *plugins,
        addopts.Addopts(watching.recorder, len(args), spec["fail_fast"]),
        reporter,
    ]
    if spec["screen"]:
        from .screen import Screen

        plugins.append(Screen(watching, reporter, spec["screen"]))
    rewritten.keep_in(watching.recorder.spec["rewritten"])
    exec(spec["prelude"], {})
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *args]
    try:
        return int(pytest.main(args, plugins))
    except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
        # A plugin failed to load, or pytest refuses the repository's settings.
        reporter.collection_failed(".", error)
        return int(pytest.ExitCode.INTERNAL_ERROR)


def _evaluate(code: str, watching: watch.Watch) -> int:
    names: dict[str, Any] = {"__name__": "snippet"}
    try:
        exec(compile(code, "<snippet>", "exec", dont_inherit=True), names)
        watching.recorder.emit("evaluation", value=json.loads(json.dumps(names.get("result"))))
    except BaseException as error:
        text = f"{type(error).__name__}: {raised.message_of(error)}"
        watching.recorder.emit("evaluation", error=text)
    return 0


def _file_of(name: str) -> str:
    try:  # Plain attribute access would load a lazy module.
        file = object.__getattribute__(sys.modules.get(name), "__dict__").get("__file__")
    except AttributeError:
        file = None
    return file if isinstance(file, str) else "<none>"


def _peak_gpu_memory() -> int:
    try:
        cuda = sys.modules["torch"].cuda
        devices = range(cuda.device_count()) if cuda.is_initialized() else ()
        return sum(int(cuda.max_memory_reserved(device)) for device in devices)
    except Exception:  # No torch, a fake one, or a broken device.
        return 0
