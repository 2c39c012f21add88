"""The first wrong number, as a report gives it."""

import math
from collections.abc import Sequence

from fixers.analysis.numbers.comparison import SideBySide, ancestors, bad_index, index_source
from fixers.analysis.numbers.steps import Step
from fixers.frozen import Frozen
from fixers.source import Source
from fixers.wording import abridged, quoted

_MOST_OPERATIONS = 16
_MOST_LAYERS = 40


class Magnitudes(Frozen):
    dtype: str
    shape: tuple[int, ...]
    low: float
    high: float
    """Of the finite values."""
    nans: int = 0
    infinite: int = 0

    def __str__(self) -> str:
        parts = [f"from {self.low:.4g} to {self.high:.4g}"]
        parts *= self.nans + self.infinite < math.prod(self.shape)
        parts += [f"{self.infinite:,} infinite"] * bool(self.infinite)
        parts += [f"{self.nans:,} NaN"] * bool(self.nans)
        return f"{self.dtype} {list(self.shape)}, {', '.join(parts)}"


class LayerError(Frozen):
    name: str
    error: float | None
    is_first: bool


class Divergence(Frozen):
    summary: str
    reference: str | None
    """`the last good commit`, `a run in float32` or `eager execution`. None for a bad index."""
    path: str
    line: int
    code: str
    operation: str
    """`return` for a function's result, as where a kernel wrote it."""
    function: str
    module: str
    got: Magnitudes
    expected: Magnitudes | None = None
    error: float | None = None
    """Relative, in the 2-norm. None where only one side has a NaN or an infinity."""
    layers: tuple[LayerError, ...] = ()
    """On the way to the wrong result."""


def first_divergence(pair: SideBySide, reference: str, source: Source) -> Divergence | None:
    if pair.first is None or pair.last is None:
        return None
    step, error = pair.steps[pair.first], _finite(pair.errors[pair.first])
    got, expected = _magnitudes(step), _magnitudes(pair.partners[pair.first])
    summary = f"The first wrong number comes from {_named(step)}: {got}, where {reference} gives "
    summary += f"{expected}{f' (relative error {error:.2g})' if error else ''}."
    if new := [_named(one) for one in pair.without_partner(pair.first) if one.sketch]:
        summary += f" It may begin earlier, in a step with no match there: {abridged(new, 3)}."
    if (index := bad_index(pair.steps)) is not None:
        summary += f" {_refusal(pair.steps[index])}"
    layers = tuple(_layers(pair, pair.first, pair.last))
    fields = {"reference": reference, "expected": expected, "error": error, "layers": layers}
    return _at(step, summary, got, source).model_copy(update=fields)


def refused_index(steps: Sequence[Step], at: int, source: Source) -> Divergence:
    """Needs no other run. A device-side assert names neither the line nor the index."""
    step = steps[at]
    index, origin = index_source(step)
    made = f" The indices come from {_named(steps[origin])}." if origin >= 0 else ""
    got = Magnitudes(dtype=index.dtype, shape=index.shape, low=index.low or 0, high=index.high or 0)
    return _at(step, _refusal(step) + made, got, source)


def _refusal(step: Step) -> str:
    given = (
        f"shape {list(one.shape)}"
        if one.high is None
        else f"indices from {one.low:.0f} to {one.high:.0f}"
        for one in step.inputs
    )
    return f"Given {' and '.join(given)}, {_named(step)} fails with {quoted(step.fault)}."


def _at(step: Step, summary: str, got: Magnitudes, source: Source) -> Divergence:
    lines = source[step.path].lines if step.path in source else []
    return Divergence(
        summary=summary,
        reference=None,
        path=step.path,
        line=step.line,
        code="".join(lines[step.line - 1 : step.line]).strip(),
        operation=step.name,
        function=step.function,
        module=step.module,
        got=got,
    )


def _named(step: Step) -> str:
    what = "the result of" if step.is_result else f"`{step.name}` in"
    return f"{what} `{step.module or step.function}` (`{step.path}:{step.line}`)"


def _magnitudes(step: Step) -> Magnitudes:
    return Magnitudes(**step.model_dump(include=set(Magnitudes.model_fields)))


def _finite(error: float) -> float | None:
    return error if math.isfinite(error) else None


def _layers(pair: SideBySide, first: int, last: int) -> list[LayerError]:
    """Each operation of a short way; of a long one, the last in each module or function."""
    steps = pair.steps
    way = [at for at in ancestors(steps, last) if at in pair.errors]
    is_short = len(way) <= _MOST_OPERATIONS
    if not is_short:
        ends = {(steps[at].module or steps[at].function, steps[at].call): at for at in way}
        way = sorted(ends.values())
        way = sorted({*way[:: -math.ceil(len(way) / _MOST_LAYERS)], first})

    def name(at: int) -> str:
        step = steps[at]
        is_layer = step.is_result or not (is_short or at == first)
        return (step.module or step.function) + ("" if is_layer else f": {step.name}")

    return [
        LayerError(name=name(at), error=_finite(pair.errors[at]), is_first=at == first)
        for at in way
    ]
