"""New values that no test should pin."""

import math
import re
import time

from fixers.expectation.values import Operand
from fixers.syntax.declining import Decline

_NOISE, _NEAR_ZERO = 1e-5, 1e-9
_DAY = 86_400
_DECIMAL = re.compile(r"(?<![\w.])(?:\d+\.\d+(?:e[+-]?\d+)?|nan)(?![\w.])")


def refuse_unstable(old: str, new: str, folder: str = "") -> None:
    """Decline a text that holds something new which a later run would not repeat."""
    now = time.time()
    days = {time.strftime("%Y.%m.%d", time.gmtime(now + shift)) for shift in (-_DAY, 0, _DAY)}
    signs = {
        "a memory address": r"\bat 0x[0-9a-fA-F]{6,}|\bid='\d{9,}'",
        "a path of this run": "|".join(
            filter(None, [r"/pytest-of-|/tmp/tmp\w", re.escape(folder)])
        ),
        "today's date": "|".join(days),
    }
    found = [
        name
        for name, sign in signs.items()
        if set(re.findall(sign, new)) - set(re.findall(sign, old))
    ]
    if any(abs(int(n) - now) < _DAY for n in re.findall(r"(?<![\d.])\d{10}", new) if n not in old):
        found.append("the time")
    if found:
        raise Decline(f"The new value holds {found[0]}, so it would not stay the same.")


def refuse_noise(old: Operand, new: Operand) -> None:
    a, b = old.scalar, new.scalar
    if isinstance(b, float) and (math.isnan(b) or math.isinf(b)):
        raise Decline(f"The product now gives `{b}`, which is a fault rather than a new value.")
    is_inexact = float in (type(a), type(b))
    if is_inexact and isinstance(a, int | float) and isinstance(b, int | float):  # noqa: SIM102
        if math.isclose(a, b, rel_tol=_NOISE, abs_tol=_NEAR_ZERO):
            raise Decline(f"`{b}` differs from the expected `{a}` only by numeric noise.")


def refuse_noise_in_text(old: str, new: str) -> None:
    """Decline a text in which only numbers changed, and those by noise or to NaN."""
    if _DECIMAL.sub("", old) == _DECIMAL.sub("", new):
        for a, b in zip(_DECIMAL.findall(old), _DECIMAL.findall(new), strict=False):
            if float(a) != float(b) and a != b:
                refuse_noise(Operand.of(float(a)), Operand.of(float(b)))
