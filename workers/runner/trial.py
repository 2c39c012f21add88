"""What the runner is asked, and what it answers."""

from fixers.frozen import Frozen
from fixers.lab import Findings, OldWarning, Probe
from fixers.problem import Lines
from workers.git import Change
from workers.runner.options import RunnerOptions


class Project(Frozen):
    """A repository and the way to run it."""

    repo: str
    """A checkout's path, or a URL to mirror."""
    python: str | None = None
    """The repository's interpreter; by default the machine's setting, or the one in use there."""
    gpu: str | None = None
    """The GPU type that the work should run on."""
    untrusted: bool = False
    """Code that nobody has merged: refused below a real sandbox, unless the machine allows it."""
    options: RunnerOptions = RunnerOptions()


class Trial(Frozen):
    """Some tests on one tree, in one fresh process for each seed."""

    commit: str
    changes: tuple[Change, ...] = ()
    tests: tuple[str, ...] = ()
    """Node ids or paths from the repository's root, run in this order. Never read as options."""
    args: tuple[str, ...] = ()
    """pytest arguments from settings or the command line, never from a ticket."""
    seeds: tuple[int, ...] = (0,)
    """A seed fixes the first state of `random`, NumPy and torch, and the hash seed: see `seeds`."""
    cold: bool = False
    """Start a new interpreter rather than fork a warm one."""
    collect_only: bool = False
    fail_fast: bool = False
    trace: bool = False
    """Record executed lines and swallowed exceptions."""
    trace_paths: tuple[str, ...] = ()
    """Limit tracing to these files."""
    probes: tuple[Probe, ...] = ()
    env: dict[str, str] = {}
    releases: tuple[str, ...] = ()
    """Some that `Runner.releases` has installed, to import in place of the environment's."""
    prelude: str = ""
    """A line of Python to run before pytest, which `Run.replay` repeats."""
    gpus: int | None = None
    """By default, what the settings give for these tests."""
    timeout: float | None = None
    """Seconds for each run; the settings' limit holds too."""
    test_timeout: float | None = None
    """Seconds after which one test is stopped as a hang. The others still run."""
    hanging: tuple[str, ...] = ()
    """Tests that are known to hang. They get a tenth of that, as all do once one has hung."""


TIME_LIMITS = frozenset({"timeout", "test_timeout", "hanging"})
"""Trials that differ only in these fields count as the same."""


class RunRequest(Trial):
    project: Project


class Leak(Frozen):
    """State that a test leaves behind."""

    test: str
    place: tuple[str, str, str]
    """Its kind, its module, and the code that follows the module's name: see `guest/state.py`."""
    file: str | None
    """The module's, or the file itself, if it is the repository's."""
    is_new: bool
    lines: tuple[tuple[str, int], ...]
    """The repository's part of the stack at its last change, outermost first."""


class Run(Findings):
    """One pytest process. Every id, asked for or answered, is relative to the repository's root."""

    seed: int
    cold: bool
    seconds: float
    collected: tuple[str, ...] = ()
    """The selected tests. Files that cannot be collected do not stop the others."""
    unmatched: tuple[str, ...] = ()
    """Requested ids that name no test. The rest still run."""
    executed: Lines = {}
    """All the lines that ran, imports included. Traced runs only."""
    imported: tuple[str, ...] = ()
    """The repository's files that any process imported."""
    obstacle: str | None = None
    """Why this run says nothing about the code, and the way out: an installed copy was imported,
    a GPU is missing, lost or full of another's memory, or built files are stale."""
    warnings: tuple[OldWarning, ...] = ()
    """Only for a trial with `releases`, in the name of the first."""
    timed_out: bool = False
    peak_memory: int = 0
    """Resident bytes."""
    peak_gpu_memory: int = 0
    command: str = ""
    """A plain pytest line that repeats the run from the repository's root."""
    replay: str = ""
    """The same with the seed's hash seed and generator states, for a flaky test."""
    output: str = ""
    """The end of pytest's output."""
    leaks: tuple[Leak, ...] = ()
    """Only from a run with the plugin `guest/leaks.py`."""
    lacking: dict[str, tuple[str, ...]] = {}
    """By test that did not pass: the variables that it looked for, and only the shell has."""

    @property
    def hung(self) -> list[str]:
        """The tests that were stopped at a time limit."""
        return [failure.test for failure in self.failures if failure.phase == "timeout"]


class Environment(Frozen):
    """Where tests ran."""

    sandbox: str
    """`bubblewrap`, `unshare` or `none`."""
    device: str
    """`CPU`, or the GPU's full name."""
    gpu: str | None = None
    """The GPU's normalised type."""
    versions: dict[str, str] = {}
    """Python, pytest, and where present the driver, CUDA, torch and packages named in settings."""
    notes: tuple[str, ...] = ()
    """What a reader should know: options that were dropped, why runs went cold."""


class Runs(Frozen):
    runs: tuple[Run, ...]
    """One for each seed, in their order."""
    environment: Environment
