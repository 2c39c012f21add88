"""How far apart two numbers may be for the functions that compare them loosely."""

from fixers.expectation.values import Operand

# The relative and absolute tolerances that these functions have by default, or tighter ones.
_TOLERANCES = {
    "allclose": (1e-5, 1e-8),
    "assert_allclose": (1e-7, 0.0),
    "assert_almost_equal": (0.0, 1e-7),
    "assert_array_almost_equal": (0.0, 1e-6),
    "assert_close": (1.3e-6, 1e-7),
    "assertAlmostEqual": (0.0, 5e-8),
    "isclose": (1e-9, 0.0),
}


def with_tolerance(value: Operand, function: str, arguments: dict[str, Operand]) -> Operand:
    if function not in _TOLERANCES:
        return value
    relative, absolute = _TOLERANCES[function]
    for name, argument in arguments.items():
        if not isinstance(number := argument.scalar, int | float):
            continue
        if name in ("rtol", "rel_tol"):
            relative = number
        elif name in ("atol", "abs_tol", "delta"):
            absolute = number
        elif name in ("places", "decimal"):
            absolute = 0.5 * 10**-number
    return value.within(relative, absolute)
