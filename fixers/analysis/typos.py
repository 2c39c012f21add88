"""Tells a misspelt name from another name."""

import re


def is_typo(wrong: str, right: str) -> bool:
    """Whether one letter is missing, extra, wrong or out of turn. `parsed` is no `parse`."""
    start = _shared_start(wrong, right)
    end = _shared_start(wrong[start:][::-1], right[start:][::-1])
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


def _shared_start(one: str, other: str) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
