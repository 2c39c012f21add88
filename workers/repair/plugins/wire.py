"""The messages between a plug-in's process and the repair: one JSON object a line."""

from functools import cache
from typing import Any, Literal, get_type_hints

from pydantic import JsonValue, TypeAdapter

from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.problem import Failure, Remark
from fixers.proposal import Kind, Proposal

QUESTIONS = frozenset(name for name in vars(Lab) if not name.startswith("_"))


class Task(Frozen):
    problem: Failure | Remark
    paths: tuple[str, ...]
    tests: frozenset[str] = frozenset()
    """Those of the paths that belong to the tests."""


class Answer(Frozen):
    value: JsonValue = None
    data: bytes = b""


class Saying(Frozen):
    """What the child says. After each, it waits for a `Task` or an `Answer`."""

    what: Literal["loaded", "ask", "read", "proposal", "end", "crash"]
    text: str = ""
    """The question's name, the path to read, or the error."""
    arguments: dict[str, JsonValue] = {}
    kind: Kind | None = None
    proposal: Proposal | None = None


@cache
def adapter(question: str, parameter: str) -> TypeAdapter[Any]:
    """Converts one parameter of a `Lab` method, or its `return`, to and from JSON."""
    return TypeAdapter(get_type_hints(getattr(Lab, question))[parameter])
