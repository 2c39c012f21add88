"""What a model or an agent is asked for, and what it hands in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fixers.proposal import Edit, Kind, Proposal
from fixers.source import Source, SourceFile
from fixers.wording import shorten
from workers.repair.candidate import Candidate, edits_between
from workers.repair.offer import BY_A_MODEL
from workers.repair.stop import Rejected
from workers.trials.goal import Goal

Accepted = TypeVar("Accepted")
_LONGEST_SENTENCE = 400


class Ended(Exception):
    """The model or the agent is asked no further. The message says why."""


@dataclass(frozen=True)
class Assignment(Generic[Accepted]):
    rules: str
    brief: str
    judge: Callable[[Candidate], tuple[Accepted, str]]
    """Gives the result, and what to tell its author. Raises `Rejected`."""
    goal: Goal | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Files that differ from the base at the start."""


def candidate_of(
    base: Source, files: Mapping[str, bytes], fixer: str, title: str, cause: str, fix: str
) -> Candidate:
    """Raises `Rejected`."""
    edits = tuple(edit for path in sorted(files) for edit in _edits(base, path, files[path]))
    if not edits:
        raise Rejected("It changes nothing.")
    paths = sorted({edit.path for edit in edits}, key=base.is_test)
    name = paths[0].rpartition("/")[2]
    title, cause, fix = (" ".join(text.split()) for text in (title, cause, fix))
    # No run showed these sentences, so they are marked as the author's.
    cause, fix = (t and f"The {fixer} says: {shorten(t, _LONGEST_SENTENCE)}" for t in (cause, fix))
    step = Proposal(
        fixer=fixer,
        kind=Kind.MODEL,
        title=title if 0 < len(title) <= 70 else f"Repair `{shorten(name, 60)}`",
        root_cause=cause or f"The {fixer} gave none.",
        fix=fix or "See the diff.",
        edits=edits,
        notes=(BY_A_MODEL,),
    )
    return Candidate.of(base, edits, (step,))


def _edits(base: Source, path: str, data: bytes) -> list[Edit]:
    edits = edits_between(base, SourceFile(path, data))
    written = "".join(edit.text for edit in edits)
    try:
        f"{path}{written}".encode()
        base.patched(edits)
    except ValueError:
        raise Rejected(f"{path!a} holds text that its encoding lacks.") from None
    if "\0" in written:
        raise Rejected(f"`{path}` is not text.")
    return edits
