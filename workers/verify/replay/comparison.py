"""Pairs the calls that the trees recorded, and their variations."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fixers.wording import shorten
from workers.verify.evidence import Example
from workers.verify.replay.outcomes import (
    CallOutcome,
    Numbers,
    Recorded,
    Variation,
    is_private,
)
from workers.verify.replay.targets import Callee

Recording = dict[tuple[Callee, str], list[Recorded]]
"""One tree's calls, by function and test."""


@dataclass(frozen=True)
class ComparedCall:
    """One call with the patch, and on the base, the last good commit or both."""

    target: Callee
    test: str
    origin: int
    """The same for a recorded call and its variations."""
    change: Variation | None
    patch: CallOutcome
    base: CallOutcome | None
    good: CallOutcome | None
    noise: frozenset[str]
    """What differs between two calls on one tree."""

    @property
    def is_misuse(self) -> bool:
        """Whether the older code crashed on an argument of this type, so no caller passes one."""
        older = [one for one in (self.base, self.good) if one]
        is_other_type = bool(self.change and self.change.aspect == "type")
        return is_other_type and any(one.is_crash for one in older)

    def differs(self, one: CallOutcome | None, other: CallOutcome | None) -> bool:
        """Whether two outcomes differ in anything, but for the error that a misuse ends in."""
        if not (one and other) or (self.is_misuse and one.raised and other.raised):
            return False
        return bool(one.differences(other, self.noise))

    def visible(self, one: CallOutcome | None, other: CallOutcome | None) -> list[str]:
        """The differences that a caller would see."""
        found = one.differences(other, self.noise) if one and other and not self.is_misuse else []
        return [path for path in found if not is_private(path)]

    def example(self, before: CallOutcome) -> Example:
        paths = self.visible(before, self.patch)
        old, new = (
            _told(one, paths, before.text == self.patch.text) for one in (before, self.patch)
        )
        old = old.replace("returns", "returned", 1) if not before.raised else old
        old = old.replace("raises", "raised", 1) if before.raised else old
        call = self.patch.call
        if self.patch.has_names and self.test:
            call += f"{',' if '  # ' in call else '  #'} in {self.test.rpartition('::')[2]}"
        return Example(call=call, before=old, after=new)


def _told(outcome: CallOutcome, paths: list[str], needs_detail: bool) -> str:
    if not (needs_detail and paths):
        return outcome.text
    if paths == ["message"]:
        return f"{outcome.text}({outcome.message!r})"
    part = outcome.parts.get(paths[0], "unchanged")
    if isinstance(part, Numbers):
        part = ", ".join(map(str, part.numbers))
    return f"{outcome.text}, with {paths[0]}: {shorten(part, 80)}"


@dataclass
class Replay:
    targets: list[Callee] = field(default_factory=list)
    calls: list[ComparedCall] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What could not be replayed and why, each in a sentence."""
    is_complete: bool = True
    """False if a gap may hide a difference."""
    recorded: Recording = field(default_factory=dict)
    """With the patch."""

    def miss(self, text: str, *, matters: bool = True) -> None:
        """Notes a gap. Unless it `matters`, the replay still counts as complete."""
        self.is_complete &= not matters
        if text not in self.gaps:
            self.gaps.append(text)

    def compare(self, patch: Recording, base: Recording, good: Recording, again: Recording) -> None:
        """Pairs the patch's calls with those of the base and of the last good commit.

        `again` is a second run of the base, which shows what differs by chance. It may be empty.
        """
        self.recorded, self.calls = patch, []
        for (target, test), calls in patch.items():
            others = [list(tree.get((target, test), ())) for tree in (base, good, again)]
            for call in calls:
                if call.is_left_out:
                    text = f"Only the first calls of `{target.name}` in a test were replayed."
                    self.miss(text, matters=False)
                    continue
                twins = [_take_twin(call, candidates) for candidates in others]
                if any(twins[:2]):
                    self.calls += list(self._variations(target, test, call, twins))
                elif any(not one.is_left_out for one in others[0]):
                    text = f"Some calls of `{target.name}` get other arguments on the base."
                    self.miss(text)

    def _variations(
        self, target: Callee, test: str, call: Recorded, twins: list[Recorded | None]
    ) -> Iterator[ComparedCall]:
        tables = [{one.change: one for one in twin.replays} if twin else {} for twin in twins]
        for mine in call.replays:
            base, good, again = (table.get(mine.change) for table in tables)
            if not (theirs := [one for one in (base, good) if one]):
                continue
            pairs = [(one.outcome, one.control) for one in theirs]
            pairs += [(base.outcome, again.outcome)] if base and again else []
            noise = frozenset(path for pair in pairs for path in _noise(*pair))
            reasons = [one.outcome.skipped for one in (mine, *theirs)]
            if "raised" in noise:
                reasons = ["it ends differently from one call to the next"] * len(reasons)
            if reason := next(filter(None, reasons), None):
                which = "A varied call" if mine.change else "A call"
                text = f"{which} of `{target.name}` was not replayed: {reason}."
                self.miss(text, matters=not (mine.change and all(reasons)))
                if mine.change:
                    continue
                return
            if noise or mine.outcome.is_partial:
                why = (
                    "changes from one call to the next"
                    if noise
                    else "is too large, opaque or a time"
                )
                self.miss(f"Part of what `{target.name}` does was not compared: it {why}.")
            old, older = (one.outcome if one else None for one in (base, good))
            yield ComparedCall(target, test, id(call), mine.change, mine.outcome, old, older, noise)


def _take_twin(call: Recorded, candidates: list[Recorded]) -> Recorded | None:
    for at, other in enumerate(candidates):
        if not other.is_left_out and call.is_like(other):
            return candidates.pop(at)
    return None


def _noise(outcome: CallOutcome, repeat: CallOutcome | None) -> list[str]:
    if repeat is None or outcome.skipped:
        return []
    return ["raised"] if repeat.skipped else outcome.differences(repeat)
