"""Records two measures of a function's arguments, when they are equal or when they are not."""

from types import FrameType

EXPRESSIONS: "list[str]" = []
EQUAL = True


def probe(frame: FrameType, arg: object) -> "list[str] | None":
    first, second = (eval(text, frame.f_globals, frame.f_locals) for text in EXPRESSIONS)
    return [repr(first), repr(second)] if bool(first == second) == EQUAL else None
