"""What is wrong: a failing test, or a reviewer's remark. Paths are relative to the repository."""

from typing import Literal

from fixers.frozen import Frozen

Phase = Literal["collect", "setup", "call", "teardown", "timeout", "crash"]
Lines = dict[str, tuple[int, ...]]
"""Line numbers by path."""
# A handler raises these only by mistake. `Failed` is pytest's "DID NOT WARN" and its like.
_OWN_ERRORS = ("AttributeError", "Failed", "NameError", "UnboundLocalError")


class Value(Frozen):
    """A short summary of a run-time value."""

    type: str
    """Qualified name, such as `builtins.int` or `torch.Tensor`."""
    text: str
    """A bounded `repr`."""
    defined_in: str | None = None
    """The file that defines the value's class, if that is in the repository."""


class Frame(Frozen):
    path: str
    """Absolute for a file outside the repository."""
    line: int
    function: str
    """Qualified name, such as `Cache.get`, or `<module>`."""
    in_repository: bool = True
    locals: dict[str, Value] = {}


class Raised(Frozen):
    """One exception of a chain, or one process's stack at a time-out or a fatal signal."""

    type: str
    """Bare class name, such as `TypeError`; `Timeout` or a signal's name where there is none."""
    message: str
    frames: tuple[Frame, ...] = ()
    """Outermost first. A `SyntaxError` ends with a frame at the offending line."""
    bases: tuple[str, ...] = ()
    """Bare names of the base classes."""
    process: str = ""
    """Empty for pytest's own process, else a label for the descendant."""
    rank: int | None = None
    """At a time-out, the process's rank under MPI or `torch.distributed`."""
    was_handled: bool = False
    """An `except` or `with` block held it when an earlier link of the chain was raised."""


class Failure(Frozen):
    test: str
    """The node id; for an error at collection, that of the collector or `conftest.py`."""
    phase: Phase
    chain: tuple[Raised, ...]
    """From what pytest saw down to the innermost cause, across processes. Never empty."""
    signature: str
    swallowed: tuple[Raised, ...] = ()
    """Exceptions that repository code caught or reworded, as raised. Traced runs only."""
    executed: Lines = {}
    """Repository lines that ran, imports and descendants included. Traced runs only."""
    output: str = ""
    """The end of the captured output."""

    @property
    def cause(self) -> Raised:
        """The error to mend. As a rule that is the innermost one.

        Where a handler hit a fault of its own, such as a `NameError`, it is the handler's error.
        """
        slipped = self.error.type in _OWN_ERRORS and self.error.type != self.chain[-1].type
        return self.error if slipped else self.chain[-1]

    @property
    def error(self) -> Raised:
        """The innermost error that failed the test: none that was expected or being handled."""
        return next(raised for raised in reversed(self.chain) if not raised.was_handled)

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The repository's frames, nearest to the cause first."""
        return tuple(
            frame
            for raised in reversed(self.chain[: self.chain.index(self.cause) + 1])
            for frame in reversed(raised.frames)
            if frame.in_repository
        )

    @property
    def headline(self) -> str:
        """The error in one line."""
        first_line = self.error.message.strip().partition("\n")[0]
        return f"{self.error.type}: {first_line}" if first_line else self.error.type


class Remark(Frozen):
    """Review feedback that points at a check. All but the text may be missing or out of date."""

    text: str
    path: str | None = None
    line: int | None = None
    quote: str | None = None


Problem = Failure | Remark
