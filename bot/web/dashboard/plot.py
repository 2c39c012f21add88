"""Lays out the error by layer, on a logarithmic axis. Lengths are in per cent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fixers.analysis.numbers.divergence import LayerError

_MOST_TICKS = 6
_MOST_DECADES = 12


class ErrorBar(NamedTuple):
    layer: LayerError
    length: float
    figure: str


class ErrorPlot(NamedTuple):
    bars: list[ErrorBar]
    ticks: list[tuple[float, str]]


def error_plot(layers: Sequence[LayerError]) -> ErrorPlot:
    powers = [math.log10(layer.error) for layer in layers if layer.error]
    top = math.ceil(max([0, *powers]))
    bottom = max(math.ceil(min([-3, *powers])) - 1, top - _MOST_DECADES)

    def length(power: float) -> float:
        return round(100 * max(power - bottom, 0) / (top - bottom), 1)

    def bar(layer: LayerError) -> ErrorBar:
        if layer.error is None:
            return ErrorBar(layer, 100, "not finite")
        return ErrorBar(
            layer, layer.error and length(math.log10(layer.error)), f"{layer.error:.2g}"
        )

    ticks = range(top, bottom, -math.ceil((top - bottom) / _MOST_TICKS))
    return ErrorPlot(
        list(map(bar, layers)), [(length(n), f"1e{n}" if n else "1") for n in reversed(ticks)]
    )
