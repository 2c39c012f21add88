"""The questions that a fixer may ask, and their answers.

Every `edits` argument is relative to the `Source` that the fixer was given. Code that a fixer
sends runs in the repository's interpreter (Python 3.9 or later), inside the sandbox.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import JsonValue

from fixers.frozen import Frozen
from fixers.problem import Failure, Frame, Lines
from fixers.proposal import Edit

Status = Literal["passed", "failed", "skipped", "xfailed"]

UNCOMMITTED = "Uncommitted changes"
"""The subject of the commit that stands for them."""


class Probe(Frozen):
    """Code to run at a place in the repository, in whichever process reaches it."""

    path: str
    line: int
    code: str
    """Defines `probe(frame, arg)`, which returns JSON data, or None to record nothing.

    At any later time it may call `record(data)`. `relative(filename)` gives a file's path in the
    repository, or None.
    """
    when: Literal["line", "call", "return", "exception"] = "line"
    """Before `line` runs; or at that event in the innermost function that holds `line`.

    `arg` is the one of `sys.settrace`: the returned value, or the exception triple.
    """
    limit: int = 200
    """The most observations to keep for one test. The latest are kept."""


class Observation(Frozen):
    probe: int
    """The probe's position in the request."""
    test: str
    """The running test; empty during collection."""
    value: JsonValue = None
    error: str | None = None
    """What the probe raised."""
    stack: tuple[Frame, ...] = ()
    """The repository's frames without locals, outermost first, ending at the probed one."""


class Result(Frozen):
    """How one test ended in one run. An error in any phase counts as failed."""

    test: str
    status: Status
    seconds: float = 0
    failure: Failure | None = None
    reason: str = ""
    """Why it was skipped or expected to fail."""
    executed: Lines = {}
    """Lines that ran during this test, descendants included. Traced runs only."""


class Findings(Frozen):
    """What one run of some tests showed."""

    results: tuple[Result, ...] = ()
    """In running order. A file that cannot be collected is one failed result."""
    observations: tuple[Observation, ...] = ()

    @property
    def passed(self) -> bool:
        return bool(self.results) and all(result.status == "passed" for result in self.results)

    @property
    def passed_tests(self) -> list[str]:
        return [result.test for result in self.results if result.status == "passed"]

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(result.failure for result in self.results if result.failure)


class Evaluation(Frozen):
    """What a snippet left in its variable `result`, or the error that ended it."""

    value: JsonValue = None
    error: str | None = None
    output: str = ""


class Commit(Frozen):
    id: str
    parent: str | None
    """The first parent."""
    subject: str
    author: str
    email: str
    time: int
    """Seconds since the epoch."""

    @property
    def is_uncommitted(self) -> bool:
        """It stands for a working tree, and its id means nothing to a person."""
        return self.subject == UNCOMMITTED

    @property
    def label(self) -> str:
        """How a sentence names it."""
        return "your uncommitted work" if self.is_uncommitted else f"commit {self.id[:8]}"


class CallDifference(Frozen):
    """A function that returns something else to the failing test than on the last good commit."""

    path: str
    line: int
    function: str
    before: str
    after: str


class Culprit(Frozen):
    """The commit that brought the failure in."""

    commit: Commit
    paths: tuple[str, ...]
    diff: str
    evidence: str
    """The runs that showed it, in a sentence."""
    pull_request: int | None = None
    parent_passed: bool = True
    """False if the commit brought a test that never passed."""
    lines: Lines = {}
    """Where its changes lie today, in the product files that the failing test runs."""
    first_difference: CallDifference | None = None
    first_wrong_line: tuple[str, int] | None = None
    """The path and line of the first tensor that differs from the last good commit's."""
    is_numeric_fault: bool = False
    """That tensor leads to a NaN, an infinity or an index out of range."""


class OldWarning(Frozen):
    """A warning from the failing tests, on the last release of a library that they pass with."""

    release: str
    """Such as `chardet==5.2.0`."""
    message: str
    path: str | None = None
    """With `line`, where it points, if that is in the repository."""
    line: int = 0


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Lab(Protocol):
    """What a fixer may ask for: runs, history and a model's reply.

    Workers implement it, and own the network, secrets and budgets.
    """

    def trial(
        self,
        edits: Sequence[Edit] = (),
        tests: Sequence[str] = (),
        probes: Sequence[Probe] = (),
        seed: int = 0,
    ) -> Findings:
        """Run `tests` once, by default the failing ones, with `edits` and `probes` in place.

        `seed` fixes the first state of the random generators, and the hash seed.
        """

    def trials(self, rivals: Sequence[Sequence[Edit]]) -> list[Findings]:
        """Run the failing tests once under each set of edits, in parallel."""

    def related_tests(self, paths: Sequence[str]) -> list[str]:
        """The tests, or files of them, that reach `paths` and that the gate would run."""

    def coverage(
        self, paths: Sequence[str], edits: Sequence[Edit] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        """The tests related to `paths`, each with the lines that it executed in them."""

    def evaluate(self, code: str, edits: Sequence[Edit] = ()) -> Evaluation:
        """Run a snippet that can import the repository and its dependencies."""

    def culprit(self) -> Culprit | None:
        """The commit that brought the failure in, where that is known."""

    def old_warnings(self) -> list[OldWarning]:
        """The warnings of a library's last good release, which often name the successor.

        Empty unless other releases were tried.
        """

    def text_at(self, commit: str, path: str) -> str | None:
        """A file as it was in `commit`, with LF line ends; None if it was not there."""

    def history(self, path: str, first_line: int, last_line: int) -> list[Commit]:
        """The commits that changed these lines, newest first. Lines that edits added have none."""

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether `newer` is `older` or descends from it."""

    def lint_fixes(self, path: str, rules: Sequence[str]) -> list[Edit]:
        """ruff's safe fixes for `rules` in one file."""

    def ask_model(self, messages: Sequence[Message]) -> str | None:
        """A model's whole reply; None if no model is set, it failed, or its budget is spent."""

    def rejections(self) -> list[str]:
        """Why each of this fixer's proposals so far was rejected, oldest first."""

    def decline(self, reason: str) -> None:
        """Tell the diagnosis why a problem of this fixer's kind is left alone."""
