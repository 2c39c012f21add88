"""What a fixer offers. Prose fields are plain text, with `backticks` around code."""

from enum import StrEnum
from typing import Final, Literal

from fixers.frozen import Frozen

Role = Literal["cure", "companion"]
REQUIRED: Final = "cure"
"""The role of an edit that the tests must execute, and must fail without."""
OPTIONAL: Final = "companion"
"""The role of an edit that only goes with a required one, such as an import or a message."""


class Edit(Frozen):
    """Replaces `text[start:end]` of a `SourceFile`. Build it with that class's methods."""

    path: str
    start: int
    end: int
    text: str
    role: Role = REQUIRED

    @property
    def is_required(self) -> bool:
        return self.role == REQUIRED

    def touches(self, other: "Edit") -> bool:
        """Whether the two overlap, or one ends where the other starts."""
        return self.path == other.path and self.start <= other.end and other.start <= self.end


class Kind(StrEnum):
    """How a fixer arrives at its proposals. It decides when it is asked, and what it may edit."""

    PATTERN = "pattern"
    """Follows a rule that explains the failure."""
    DRIFT = "drift"
    """Follows a changed interface. It may edit a test's code, but never what that expects."""
    REVERT = "revert"
    """Undoes a part of the culprit."""
    EXPECTATION = "expectation"
    """Updates what a test expects, after a change that was meant."""
    GUESS = "guess"
    """Tries small edits, for which only the tests speak."""
    MODEL = "model"
    """Asks a language model."""
    SEED = "seed"
    """Steadies a flaky test, with a seed or a clean-up, where a person asks for that."""
    LIMIT = "limit"
    """Loosens a limit that noise crosses, where a person asks for that."""
    PIN = "pin"
    """Caps a dependency, where a person asks for that."""

    @property
    def rank(self) -> int:
        """Lower is tried first, and wins."""
        ranks = {"pattern": 0, "drift": 0, "revert": 1, "guess": 2, "model": 3, "seed": 4}
        return ranks.get(self.value, 5)


class Exhibit(Frozen):
    """Preformatted evidence, such as a drawing or a table."""

    title: str
    text: str


class Widening(Frozen):
    """A check that a proposal loosens."""

    path: str
    first_line: int
    last_line: int
    admits: frozenset[str]
    """Labels of the newly admitted states. Among rival proposals, a strict subset wins."""


class Proposal(Frozen):
    fixer: str
    title: str
    """An imperative phrase of at most 70 characters."""
    root_cause: str
    fix: str
    edits: tuple[Edit, ...]
    doubts: tuple[str, ...] = ()
    """What a person must weigh. Any doubt makes the pull request a draft."""
    notes: tuple[str, ...] = ()
    """Facts for the Dev review: what is preserved, what to look at."""
    exhibits: tuple[Exhibit, ...] = ()
    proof: str | None = None
    """Why the edit is safe. A `Remark` has no failing test, so it needs one."""
    widening: Widening | None = None
    fallback: bool = False
    """Tried only if none of this fixer's earlier proposals led to a patch."""
    behaviour: str | None = None
    """A fingerprint of observed behaviour. Proposals that share one count as the same patch."""
    kind: Kind = Kind.GUESS
    """The search sets it to the fixer's."""
