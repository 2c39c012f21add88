"""The one table of error messages that blame the machine, and not the code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fixers.wording import listed

NEED_GPU = "Run it on a machine with the GPUs and drivers that the test needs."
NEED_FILES = "Provide it on this machine, or mount it in the runner's settings."
NEED_VARIABLE = "Set the variable with `--env NAME=VALUE`, or `runner.env` in `.repair-bot.toml`."
NEED_NETWORK = "Tests run with no network, unless the runner's settings allow it."
NEED_PACKAGE = "Install it for the repository's interpreter, or name another with --python."

DISK_FULL = "the disk is full"
_NETWORK_DOWN = "the network failed"
_GPU_DOWN = "the GPU or its driver failed"

_BAD_DRIVER = "The GPU driver does not match the CUDA libraries ({}): update the driver, or reboot."
_GPU_LOST = "The GPU was lost ({}): check the machine with `nvidia-smi`, and run again."
_NO_GPU = "The test needs a GPU that this interpreter cannot use ({}): run it where there is one."

_ABSENT = r"(not (be )?(exist|found|available|set)|n't exist|missing|no such|cannot find|unset)"
_ASSET = r"\b(model|checkpoint|weights|dataset)s?[ _-](dir|directory|folder|path|root|file)"


class Fault(NamedTuple):
    """A message, and what each reader makes of it. A reader skips the rows with no text for it."""

    pattern: str
    outage: str = ""
    """For triage and retries: what broke on the machine."""
    advice: str = ""
    """For a repair: how to provide what the test needs."""
    obstacle: str = ""
    """For the runner: why the whole run says nothing about the code. `{}` is the match."""
    is_prose: bool = False
    """Anyone may put it so, whereas the others are one system's or library's own messages."""


_FAULTS = (
    Fault(r"No space left on device|Disk quota exceeded", DISK_FULL),
    Fault(r"Stale file handle|Input/output error|Read-only file system", "a file system failed"),
    Fault(r"driver version is insuffic\w*", _GPU_DOWN, NEED_GPU, _BAD_DRIVER),
    Fault(r"Driver/library version mismatch", _GPU_DOWN, obstacle=_BAD_DRIVER),
    Fault(
        r"unsupported display driver|NVIDIA driver on your system is too old"
        r"|forward compatibility was attempted",
        obstacle=_BAD_DRIVER,
    ),
    Fault(
        r"GPU is lost|fallen off the bus|uncorrectable (ECC|NVLink)( error)?|busy or unavailable",
        _GPU_DOWN,
        obstacle=_GPU_LOST,
    ),
    Fault(
        r"No CUDA GPUs are available|Found no NVIDIA driver|no CUDA-capable device is detected",
        _GPU_DOWN,
        obstacle=_NO_GPU,
    ),
    Fault(r"Torch not compiled with CUDA enabled|no kernel image is available", obstacle=_NO_GPU),
    # The rest of the GPU rows are looser: a test's own words, or a line that a log cut short.
    Fault(r"no NVIDIA driver|no CUDA-capable device", _GPU_DOWN, NEED_GPU),
    Fault(
        r"no cuda gpus|no cuda-capable|not compiled with cuda|invalid device ordinal"
        r"|no kernel image",
        advice=NEED_GPU,
    ),
    Fault(
        r"cuda (is )?(not |un)available"
        r"|(needs?|requires?) (at least )?(\d+|an?|one|two|four|eight) (cuda )?gpus?",
        advice=NEED_GPU,
        is_prose=True,
    ),
    Fault(
        r"cannot open shared object file|^fixture '\w+' not found|command not found",
        advice=NEED_PACKAGE,
    ),
    Fault(
        r"Network is unreachable|Name or service not known|failure in name resolution",
        _NETWORK_DOWN,
        NEED_NETWORK,
    ),
    Fault(
        r"No route to host|NameResolutionError|ConnectTimeout|\b(429|50[234]) \w+ Error",
        _NETWORK_DOWN,
    ),
    Fault(r"could(n't| not) connect to 'https?://", advice=NEED_NETWORK),
    Fault(r"Address already in use", "a port was taken"),
    Fault(
        rf"environment variable.*{_ABSENT}|{_ABSENT}.*environment variable",
        advice=NEED_VARIABLE,
        is_prose=True,
    ),
    Fault(rf"{_ASSET}.*{_ABSENT}|{_ABSENT}.*{_ASSET}", advice=NEED_FILES, is_prose=True),
)
_OUT_OF_GPU_MEMORY = re.compile(
    r"CUDA (error: )?out of memory|cudaErrorMemoryAllocation|CUBLAS_STATUS_ALLOC_FAILED"
)


def pass_variables(names: Sequence[str]) -> str:
    flags = " ".join(f"--env {name}" for name in names)
    return (
        f"Your shell has {listed(names)}, which the test looks for and does not get: add `{flags}`."
    )


def outage_in(message: str) -> str | None:
    return next((f.outage for f in _FAULTS if f.outage and re.search(f.pattern, message)), None)


def lack_in(message: str) -> tuple[Fault, str] | None:
    """The row with advice that a message fits, in any letter case, and the words that fit it."""
    found = ((f, re.search(f.pattern, message, re.IGNORECASE)) for f in _FAULTS if f.advice)
    return next(((fault, match[0]) for fault, match in found if match), None)


def obstacle_in(message: str) -> str | None:
    for fault in _FAULTS:
        if fault.obstacle and (found := re.search(fault.pattern, message)):
            return fault.obstacle.format(found[0])
    return None


def is_out_of_gpu_memory(message: str) -> bool:
    """Not in the table: it is the machine's fault only if another process holds the memory."""
    return _OUT_OF_GPU_MEMORY.search(message) is not None
