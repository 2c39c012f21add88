"""Finds this machine's GPUs through NVML, and gives each type of GPU one name."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from fixers.frozen import Frozen
from workers.runner.options import MachineOptions

_TYPES_BY_CAPABILITY = {
    "sm70": "V100",
    "sm75": "T4",
    "sm80": "A100 A30 A800",
    "sm86": "A10 A10G A40 RTX3090 RTXA6000",
    "sm89": "L40S L40 L4 L20 RTX4090 RTX6000ADA",
    "sm90": "H100 H200 H20 H800 GH200",
    "sm100": "B200 B100 GB200",
    "sm103": "B300 GB300",
    "sm120": "RTXPRO6000 RTX5090 RTX5080",
    "sm121": "GB10",
}
CAPABILITIES = {name: sm for sm, names in _TYPES_BY_CAPABILITY.items() for name in names.split()}
"""The compute capability of each known type."""
_CAPABILITY = re.compile(r"SM(\d{2,3})[AF]?")
_BRANDS = frozenset({"NVIDIA", "TESLA", "GEFORCE", "DGX", "HGX"})


class Gpu(Frozen):
    index: int
    """As `nvidia-smi` numbers it."""
    uuid: str
    minor: int
    """The N of `/dev/nvidiaN`."""
    name: str
    type: str
    """The normalised name, such as `H100`."""
    capability: str
    """Such as `sm90`."""
    memory: int
    driver: str

    @property
    def is_mig(self) -> bool:
        """Whether it is one instance of a divided card, whose `index` and `minor` it has."""
        return self.uuid.startswith("MIG-")


def normalise(name: str, aliases: Mapping[str, str] | None = None) -> str:
    """`H100` for `h100_pcie`, `DGX_H100`, `8xH100` or `NVIDIA H100 80GB HBM3`; `sm90` for `SM_90`.

    An unknown name keeps its letters and digits, in upper case.
    """
    known = {"".join(_words(alias)): target for alias, target in (aliases or {}).items()}
    words = _words(known.get("".join(_words(name)), name))
    if capability := _CAPABILITY.fullmatch("".join(words)):
        return f"sm{capability[1]}"
    spans = ("".join(words[at : at + n]) for n in (3, 2, 1) for at in range(len(words)))
    return next((span for span in spans if span in CAPABILITIES), "".join(words))


def satisfies(have: str, wanted: str) -> bool:
    """Whether a GPU of type `have` will do for `wanted`. Both are normalised."""
    return wanted in (have, CAPABILITIES.get(have))


def discover(machine: MachineOptions) -> list[Gpu]:
    """The GPUs that this machine offers; none where there is no working driver."""
    found = []
    with _nvml() as nvml:
        for index in range(nvml.nvmlDeviceGetCount() if nvml else 0):
            try:
                found += _describe(nvml, index, machine.gpu_aliases)
            except nvml.NVMLError:
                continue  # A lost device does not take the others with it.
    if machine.gpus is not None:
        return [gpu for gpu in found if gpu.index in machine.gpus]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    names = [name.strip() for name in visible.split(",") if name.strip()]
    uuids = tuple(name for name in names if name.startswith(("GPU-", "MIG-")))
    return [gpu for gpu in found if str(gpu.index) in names or gpu.uuid.startswith(uuids)]


def of_one_type(machine: MachineOptions, wanted: str | None) -> list[Gpu]:
    """The GPUs for one job: of the type that it names, or failing that, of the first type.

    Whole cards come before MIG instances.
    """
    found = discover(machine)
    name = normalise(wanted or "", machine.gpu_aliases)
    fitting = [gpu for gpu in found if name in (gpu.type, gpu.capability)] or found
    fitting = [gpu for gpu in fitting if not gpu.is_mig] or fitting
    return [gpu for gpu in fitting if gpu.type == fitting[0].type]


def used_memory(gpu: Gpu) -> int | None:
    """Bytes in use on the device, by any process; None if it no longer answers."""
    with _nvml() as nvml:
        if nvml is None:
            return None
        try:
            handle = nvml.nvmlDeviceGetHandleByUUID(gpu.uuid)
            return _memory(nvml, handle)[1]
        except nvml.NVMLError:
            return None


def _memory(nvml: Any, handle: Any) -> tuple[int, int]:
    """Total and used bytes."""
    # The first version of this call counts the driver's reserve as used; old drivers have no other.
    for version in (nvml.nvmlMemory_v2, None):
        with suppress(nvml.NVMLError_FunctionNotFound, nvml.NVMLError_NotSupported):
            memory = nvml.nvmlDeviceGetMemoryInfo(handle, version)
            return memory.total, memory.used
    # A device that shares the machine's memory reports none of its own.
    return psutil.virtual_memory().total, 0


def _words(name: str) -> list[str]:
    words = re.findall(r"[A-Z0-9]+", name.upper())
    return [re.sub(r"^\d+X(?=[A-Z])|(?<=\d)X\d*$", "", w) for w in words if w not in _BRANDS]


@contextmanager
def _nvml() -> Iterator[Any]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        yield None
        return
    try:
        yield pynvml
    finally:
        pynvml.nvmlShutdown()


def _describe(nvml: Any, index: int, aliases: Mapping[str, str]) -> list[Gpu]:
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    name = nvml.nvmlDeviceGetName(handle)
    major, minor = nvml.nvmlDeviceGetCudaComputeCapability(handle)
    return [
        Gpu(
            index=index,
            uuid=nvml.nvmlDeviceGetUUID(part),
            minor=nvml.nvmlDeviceGetMinorNumber(handle),
            name=name,
            type=normalise(name, aliases),
            capability=f"sm{major}{minor}",
            memory=_memory(nvml, part)[0],
            driver=nvml.nvmlSystemGetDriverVersion(),
        )
        for part in _parts(nvml, handle)
    ]


def _parts(nvml: Any, handle: Any) -> list[Any]:
    """A card's MIG instances, which CUDA knows only by their own ids, or else the whole card."""
    try:
        if nvml.nvmlDeviceGetMigMode(handle)[0] != nvml.NVML_DEVICE_MIG_ENABLE:
            return [handle]
    except nvml.NVMLError:
        return [handle]  # The card or its driver knows no MIG.
    parts = []
    for place in range(nvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        with suppress(nvml.NVMLError_NotFound, nvml.NVMLError_NoPermission):
            parts.append(nvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, place))
    return parts
