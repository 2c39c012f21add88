"""Says in plain words what is wrong with a query or a form."""

from collections.abc import Sequence
from typing import Any

_SHAPES = {
    "base": "the full id of a commit",
    "branch": "a branch's name, with no space and none of ~^:?*[\\",
    "bug": "a bug's id, with no space",
    "gpu": "a GPU type, such as H100",
    "link": "an address that starts with http:// or https://",
}


def refusal(errors: Sequence[Any]) -> str:
    """`errors` are pydantic's, which would quote a regular expression."""
    first = errors[0]
    name = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "")
    said = first["msg"].removeprefix("Value error, ")
    if first["type"] == "string_pattern_mismatch":
        said = f"Input should be {_SHAPES.get(name, 'text with no NUL character')}"
    return f"`{name}`: {said}."
