"""What the gate is asked, and what it answers. Prose is plain text, with `backticks` for code."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, Self

from pydantic import PositiveInt

from fixers.frozen import Frozen
from fixers.lab import Culprit
from workers.git import Change
from workers.runner.trial import Environment, Run
from workers.trials.request import BaseRequest

CheckName = Literal[
    "reproduced", "cured", "proved", "unbroken", "policy", "exercised", "tidy", "replayed"
]
Severity = Literal["blocks", "doubt"]


class VerifyRequest(BaseRequest):
    """`commit` is the base. `tests` are those that the patch should cure; it may name none."""

    changes: tuple[Change, ...] = ()
    head: str | None = None
    """A commit whose differences from the base are the patch, in place of `changes`."""
    submodules: tuple[str, ...] = ()
    """Those that the patch changes too, which `changes` cannot hold."""
    max_test_files: PositiveInt | None = None
    """Run only this many of the test files that import the change, nearest first."""


class Example(Frozen):
    """A call whose result the patch changes."""

    call: str
    before: str
    after: str


class Finding(Frozen):
    check: str
    """The kind of finding, such as `skip` or `broken-test`."""
    level: Severity
    path: str | None = None
    line: int | None = None
    text: str
    example: Example | None = None

    @property
    def sentence(self) -> str:
        """The text behind its place."""
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"`{place}`: {self.text}" if place else self.text


class Verdict(StrEnum):
    SUFFICIENT = "sufficient"
    NEEDS_FOLLOW_UP = "needs follow-up"
    INSUFFICIENT = "insufficient"


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    """Any finding that blocks makes a patch insufficient, and any doubt asks for a follow-up.

    A patch with no positive evidence has a doubt that says so.
    """
    if any(finding.level == "blocks" for finding in findings):
        return Verdict.INSUFFICIENT
    return Verdict.NEEDS_FOLLOW_UP if findings else Verdict.SUFFICIENT


class RunRecord(Frozen):
    """One pytest process, as evidence."""

    patched: bool
    seed: int
    cold: bool
    passed: int
    failed: int
    skipped: int
    seconds: float
    command: str

    @classmethod
    def of(cls, run: Run, *, patched: bool) -> Self:
        statuses = [result.status for result in run.results]
        passed, failed = statuses.count("passed"), statuses.count("failed")
        return cls(
            patched=patched,
            seed=run.seed,
            cold=run.cold,
            passed=passed,
            failed=failed,
            skipped=len(statuses) - passed - failed,
            seconds=run.seconds,
            command=run.command,
        )


class Check(Frozen):
    name: CheckName
    passed: bool = True
    summary: str
    """What was seen, in a sentence or two."""
    runs: tuple[RunRecord, ...] = ()
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Such as changed lines that no test executes, or newly collected tests that fail."""


class Evidence(Frozen):
    verdict: Verdict
    base: str
    tree: str
    """The git tree that was judged: `base` with the patch."""
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    """Those that block come first."""
    support: str | None = None
    """The positive evidence for the patch, in a sentence."""
    examples: tuple[Example, ...] = ()
    """Up to three replayed calls whose result the patch changes."""
    cured: tuple[str, ...] = ()
    """The tests that fail on the base and pass with the patch."""
    broken: tuple[str, ...] = ()
    """The tests that pass on the base, and with the patch fail, are skipped or do not run."""
    before: Run | None = None
    after: Run | None = None
    """With `before`, the related tests. Only `verify` fills them in."""
    culprit: Culprit | None = None
    notes: tuple[str, ...] = ()
    environment: Environment | None = None
    timings: dict[str, float] = {}
    """Seconds by stage."""
