"""The tensors that one run of a test computed, and the probe that records them."""

from typing import Literal

from fixers.frozen import Frozen
from fixers.lab import Findings, Probe
from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.names import Function, function_of_test
from fixers.syntax.values import probe_code

Variant = Literal["", "wide", "eager"]
HALF = ("float16", "bfloat16")
_NUMERIC_ERRORS = {"AssertionError", "IndexError", "RuntimeError", "ValueError", "ArithmeticError"}


class TensorInput(Frozen):
    code: str | None
    """The variable that holds it, if one does."""
    dtype: str
    shape: tuple[int, ...]
    low: float | None
    high: float | None
    """Set for integers."""


class Step(Frozen):
    """One torch operation, or under the name `return`, one array that a function returned."""

    name: str
    path: str
    line: int
    span: tuple[int, int, int, int] | None
    """First and last line, then first and last column. Python 3.11 or later."""
    function: str
    call: str
    """Which call of the function this is, or which replay of a CUDA graph."""
    module: str
    inputs: tuple[TensorInput, ...] = ()
    sources: tuple[int, ...]
    """For each input, the step that made it, or -1."""
    fault: str = ""
    """What it raised."""

    dtype: str = ""
    shape: tuple[int, ...] = ()
    low: float = 0
    high: float = 0
    """Of the finite values."""
    nans: int = 0
    infinite: int = 0
    overflows: int = 0
    """Those that are plus infinity."""
    masked: int = 0
    """Those that are minus infinity, or as good as."""
    sketch: tuple[float, ...] = ()
    """A few sums. Two arrays are about as far apart as their sketches."""

    position: int = 0
    """Of a result, in the tuple that was returned."""
    is_outer: bool = False
    """A result that goes to the test."""
    scope: dict[str, str] = {}
    """At a result, the type of each tensor by its variable. `=name` holds a type itself."""

    @property
    def is_result(self) -> bool:
        return self.name == "return"

    @property
    def largest(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def not_finite(self) -> int:
        return self.nans + self.infinite

    @property
    def key(self) -> tuple[str, str, str, int]:
        """The same in two runs, even if lines moved."""
        return self.function, self.call, self.name, self.position


def is_numeric(failure: Failure) -> bool:
    """Whether wrong numbers could lead to an error of this type."""
    return not _NUMERIC_ERRORS.isdisjoint((failure.cause.type, *failure.cause.bases))


def mentions(failure: Failure, source: Source, *words: str) -> bool:
    """Whether a file that the test ran holds one of these words."""
    paths = (path for path in _files(failure) if path in source)
    return any(word.encode() in source.read(path) for path in paths for word in words)


def at_test_start(failure: Failure, source: Source, code: str) -> list[Probe]:
    """A probe that fires as the failing test's function is called; none if that is not found."""
    test = function_of_test(source, failure.test)
    if not (test and isinstance(test.node, Function)):
        return []
    return [Probe(path=test.file.path, line=test.node.body[-1].lineno, code=code, when="call")]


def recording(failure: Failure, source: Source, variant: Variant = "") -> list[Probe]:
    tests = sorted(filter(source.is_test, _files(failure)))
    code = probe_code("fixers.analysis.numbers", "steps", TESTS=tests, VARIANT=variant)
    return at_test_start(failure, source, code)


def steps_of(findings: Findings, failure: Failure) -> list[Step]:
    values = (seen.value for seen in findings.observations if seen.test == failure.test)
    return next((list(map(Step.model_validate, v)) for v in values if isinstance(v, list)), [])


def _files(failure: Failure) -> set[str]:
    return {*failure.executed, *(frame.path for frame in failure.frames)}
