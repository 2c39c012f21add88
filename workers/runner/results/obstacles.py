"""Finds why a run says nothing about the code: a wrong import, or a GPU that failed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import ByteSize, TypeAdapter

from workers.failures.faults import is_out_of_gpu_memory, obstacle_in
from workers.runner.gpus import Gpu, used_memory
from workers.runner.results.records import Records
from workers.runner.sandbox.interpreter import Interpreter

_SHORTFALL = re.compile(r"Tried to allocate ([\d.]+ \w+)\..* of which ([\d.]+ \w+) is free", re.S)
_IDLE_BYTES = 256 * 2**20
"""No more than this is in use on a GPU that nobody holds."""


def installed_copy(
    records: Records, own_names: Mapping[str, str], interpreter: Interpreter, checkout: Path | None
) -> str | None:
    """Whether some process took the repository's code from anywhere but the scratch tree."""
    installed = [path for path in interpreter.path if path.name.endswith("-packages")]
    sources = [*interpreter.path, *interpreter.editable, *filter(None, [checkout])]
    for event in records.of("foreign"):
        name, file = event["name"], Path(event["path"])
        is_own = name in own_names or not any(map(file.is_relative_to, installed))
        if is_own and any(map(file.is_relative_to, sources)):
            return (
                f"`{name}` was imported from `{file}`, and not from the code under test: pass "
                f"`--pythonpath {own_names.get(name, 'FOLDER')}`, or uninstall that copy."
            )
    return None


def gpu_fault(messages: Iterable[str], gpus: Sequence[Gpu]) -> str | None:
    """Call it after the run's processes have ended: memory still in use is then another's."""
    for message in messages:
        if obstacle := obstacle_in(message):
            return obstacle
        for gpu in gpus if "CUDA" in message or is_out_of_gpu_memory(message) else ():
            held = used_memory(gpu)
            if held is None:
                return f"GPU {gpu.index} no longer answers: check the machine with `nvidia-smi`."
            if is_out_of_gpu_memory(message) and held > max(_IDLE_BYTES, _shortfall(message)):
                return (
                    f"The GPU ran out of memory while another process held {held / 2**30:.1f} GiB "
                    f"of GPU {gpu.index}: stop that process, and run again."
                )
    return None


def _shortfall(message: str) -> int:
    """How much more would have had to be free."""
    found = _SHORTFALL.search(message)
    if found is None:
        return 0
    wanted, free = (
        TypeAdapter(ByteSize).validate_python(s.replace("bytes", "B")) for s in found.groups()
    )
    return wanted - free
