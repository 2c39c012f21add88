"""The runner's settings."""

from pathlib import Path
from typing import Literal

from pydantic import ByteSize, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from fixers.frozen import Frozen

Level = Literal["bubblewrap", "unshare", "none"]

_NATIVE_SUFFIXES = "c cc cpp cxx cu cuh h hpp pyx pxd rs f90 cmake"


class PathOptions(Frozen):
    """How the tests under one path are run: a `[[runner.paths]]` table. The longest path wins."""

    path: str
    """A folder, file or node id, from the repository's root."""
    cwd: str = "."
    """The working directory, from the repository's root."""
    args: tuple[str, ...] = ()
    """More pytest arguments."""
    env: dict[str, str] = {}
    """More variables."""
    launcher: tuple[str, ...] = ()
    """A command to put in front of pytest's, such as `["mpirun", "-n", "2"]`."""
    gpus: NonNegativeInt | None = None
    """GPUs for one run; by default `runner.gpus`."""
    nodes: PositiveInt = 1
    """Machines that the tests need. More than one is declined."""
    timeout: PositiveFloat | None = None
    """Seconds for one run; by default `runner.timeout`."""


class RunnerOptions(Frozen):
    """How a repository's tests are run: the `[runner]` table of its settings."""

    pythonpath: tuple[str, ...] = ()
    """Import roots in the repository. By default its root, and any `src`, `lib` or `python`."""
    timeout: PositiveFloat = 3600
    """Seconds for one run."""
    gpus: NonNegativeInt | None = None
    """GPUs for one run; by default one, if the machine has any and the interpreter can use it."""
    env: dict[str, str] = {}
    """Variables for every run."""
    paths: tuple[PathOptions, ...] = ()
    """Settings for the tests under one path."""
    warm: bool = True
    """Fork trials from an interpreter that has imported pytest and the dependencies."""
    screen: bool = True
    """Discard failing guesses in a live process, before any gets a fresh one. Needs `warm`."""
    setup: str | None = None
    """A shell command that builds the tree. It runs once for each state of `setup_inputs`."""
    prefer_built: bool = False
    """Use the checkout's own built files, and run `setup` only if none of them is compiled."""
    setup_inputs: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt")
    """What `setup` reads besides `native_sources`, as `.gitignore` patterns."""
    setup_timeout: PositiveFloat = 7200
    """Seconds for `setup`."""
    native_sources: tuple[str, ...] = (
        *(f"*.{suffix}" for suffix in _NATIVE_SUFFIXES.split()),
        "CMakeLists.txt",
    )
    """Compiled files are reused only while the files that match these patterns are unchanged."""
    carry: tuple[str, ...] = ()
    """More ignored files of the checkout that tests need, as `.gitignore` patterns."""
    versions: tuple[str, ...] = ()
    """More packages whose versions the report records."""
    mounts: tuple[str, ...] = ()
    """Folders that tests may read. `$NAME` also passes that variable, and is skipped if unset."""
    pass_env: tuple[str, ...] = ()
    """Variables that tests get from the machine."""
    network: bool = False
    """Let tests and `setup` reach the network."""


class Grants(Frozen):
    """What a repository's settings may add to the sandbox."""

    mounts: tuple[Path, ...] = ()
    """Folders that may be mounted read-only, with all that is in them."""
    variables: tuple[str, ...] = ()
    """Variables that may be passed; `*` is a wildcard."""
    network: bool = False
    """Whether the network may be switched on."""


class Limits(Frozen):
    """What one run may use, all its processes together."""

    memory: ByteSize | None = None
    """Resident memory; by default 80% of the machine's."""
    processes: PositiveInt = 1024
    """Processes at once."""
    written: ByteSize = ByteSize(20 * 2**30)
    """Bytes on disk."""
    output: ByteSize = ByteSize(256 * 2**20)
    """Bytes of output."""
    shared_memory: ByteSize = ByteSize(8 * 2**30)
    """The size of `/dev/shm`."""


class MachineOptions(Frozen):
    """What this machine offers and allows: the operator's to set, never a repository's."""

    slots: PositiveInt | None = None
    """Trials at once; by default one for each core."""
    python: str | None = None
    """The interpreter for jobs that name none."""
    sandbox: Level | None = None
    """The sandbox to insist on; by default the best that works here."""
    allow_unsandboxed: bool = False
    """Run unmerged code even without bubblewrap."""
    try_versions: bool = False
    """Where no commit is guilty, try other releases of libraries, as wheels from pip's index."""
    grants: Grants | None = None
    """The most that a repository's settings may ask for. Unset, all is granted, as suits a
    person's own checkout; a service sets it."""
    limits: Limits = Limits()
    """What one run may use."""
    gpus: tuple[NonNegativeInt, ...] | None = None
    """The GPUs to use, numbered as by `nvidia-smi`; by default all that are visible."""
    gpu_aliases: dict[str, str] = {}
    """More names for GPU types, such as `{ dgx-a = "A100" }`."""
    trials_per_gpu: PositiveInt = 4
    """How many trials of one job may share its GPUs, while its runs use little of their memory."""
    keep_warm: NonNegativeInt | None = None
    """Seconds for which warm interpreters wait for the next job; by default 300 on a worker."""
    cache: Path | None = None
    """Where mirrors, builds and long runs are kept; by default the user's cache folder."""
    cache_limit: ByteSize = ByteSize(50 * 2**30)
    """Past this size, the mirrors and builds that were used longest ago are removed."""
    read_token: SecretStr | None = None
    """A read-only token for fetching from `read_token_url`."""
    read_token_url: str = "https://github.com/"
    """The token is sent only to URLs that start with this."""
