"""Runs tests with pytest options of the fixer's own, in the sandbox."""

from collections.abc import Sequence

from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.syntax.declining import Decline
from fixers.syntax.values import probe_code
from fixers.wording import quoted


class FailedExample(Frozen):
    """An example of a doctest whose output differs."""

    path: str
    line: int
    source: str
    want: str
    got: str


class Rerun(Frozen):
    doctests: tuple[FailedExample, ...]
    files: dict[str, str]
    """The new text of each file that the run rewrote."""
    folder: str


def rerun(lab: Lab, options: Sequence[str], paths: Sequence[str] = ()) -> Rerun:
    """Run the failing tests, and no others. `paths` are the files that the run may rewrite."""
    tests = [failure.test for failure in lab.trial().failures]
    constants = {"TESTS": tests, "OPTIONS": list(options), "PATHS": list(paths)}
    answer = lab.evaluate(
        probe_code("fixers.expectation", "rerun", **constants) + "\nresult = run()"
    )
    if answer.error:
        raise Decline(f"The run for the new values ended with {quoted(answer.error)}.")
    return Rerun.model_validate(answer.value)
