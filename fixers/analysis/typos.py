"""Tells a misspelt name from another name."""

import re
from collections.abc import Sequence


def is_typo(wrong: str, right: str) -> bool:
    """Whether one letter is missing, extra, wrong or out of turn. `parsed` is no `parse`."""
    start = common_start(wrong, right)
    end = common_start(wrong[start:][::-1], right[start:][::-1])
    ours, theirs = (name[start : len(name) - end] for name in (wrong, right))
    is_swap = len(ours) == 2 and ours == theirs[::-1]
    is_inflected = ours + theirs in "srd" and not wrong[len(wrong) - end :][:1].isalpha()
    # In a short word, such as the `x` of `max_x`, one letter is the meaning.
    word = re.split("_", right[:start])[-1] + re.split("_", right[start:])[0]
    return (
        (is_swap or max(len(ours), len(theirs)) == 1)
        and (ours + theirs).isalpha()
        and ours.lower() != theirs.lower()
        and len(word) >= (3 if is_swap else 4)
        and not is_inflected
    )


def common_start(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of the start that the two share."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))
