"""Tells a slip from a change that was meant, where no test of the commit shows what it was for."""

import re
from dataclasses import dataclass
from functools import cached_property

from fixers.analysis.compiled import is_compiled, is_native
from fixers.analysis.numbers.reference import compares_with_a_reference
from fixers.lab import Culprit
from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.history import scope_at
from fixers.syntax.names import Function
from fixers.syntax.words import names_in
from workers.history.intent import FEW_CHANGES, CulpritDiff, Place, Tokens, replaces_a_message

_MOST_LINES = 3
_KEEP_VALUES = {"contiguous", "clone", "synchronize", "wait_stream", "record_stream", "wait_event"}
_CAST = re.compile(r"b?float\d*|half|u?int\d*|to|type_as|dtype|torch|tl|\d.*")
_PARAMETER_IN_C = re.compile(r"\w[ *&]+(\w+)(?: *= *[\w.-]+)? *[,)]")


@dataclass
class Undo:
    """A patch that moves code back towards the culprit's parent."""

    diff: CulpritDiff
    culprit: Culprit
    failure: Failure
    patched: Source
    paths: list[str]

    def why_a_slip(self) -> str | None:
        """It must keep what the commit added, and mend an effect that nobody would mean."""
        effect = self._keeps_the_addition() and self._unmeant_effect()
        if not effect or self._leaves_a_twin():
            return None
        kept = f"`{min(self._added)}`, which it added, stays" if self._added else "The rest stays"
        return f"The commit lost a detail, {effect}. {kept}."

    def _keeps_the_addition(self) -> bool:
        diff, undone = self.diff, self._undone
        if not undone or diff.is_contradicted(self.patched, self.paths):
            return False
        if any(replaces_a_message(*s) or diff.looks_renamed(at, *s) for at, s in undone.items()):
            return False
        lost = {word for sides in undone.values() for word in Tokens.between(*sides).removed}
        lines = sum(len({*new.splitlines()} - {*old.splitlines()}) for old, new in undone.values())
        # A subject that names the detail shows that its author knew of it.
        subject = set(re.findall(r"[a-z_]{4,}", self.culprit.commit.subject.lower()))
        named = any(subject & (names_in(old) ^ names_in(new)) for old, new in undone.values())
        is_large = lines > _MOST_LINES or len(diff.code) > 2 * FEW_CHANGES
        if named or (self._added | subject) & lost or is_large:
            return False
        drops_a_name = any(
            not _CAST.fullmatch(name)
            for place, (today, new) in undone.items()
            for name in names_in(today) - names_in(new) - names_in(diff.code[place][0])
        )
        if diff.extent_undone(self.patched, self.paths) == "detail":
            return bool(self._added) or not drops_a_name
        # Where only something lost comes back, nothing of the commit goes.
        is_beside = bool(self._added) or (self.culprit.is_numeric_fault and not lost)
        return is_beside and not drops_a_name

    def _leaves_a_twin(self) -> bool:
        """Whether the commit lost the same words in a function that the patch leaves alone."""
        edits = (Tokens.between(*sides) for sides in self._undone.values())
        back = {word for edit in edits for word in edit.added if word.isidentifier()}
        others = (sides for place, sides in self.diff.code.items() if place not in self._undone)
        return bool(back) and any(
            new and back <= Tokens.between(old, new).removed.keys() for old, new in others
        )

    def _unmeant_effect(self) -> str | None:
        edits = [Tokens.between(*sides) for sides in self._undone.values()]
        path, line = self.culprit.first_wrong_line or ("", 0)
        if self.culprit.is_numeric_fault and {place[0] for place in self._undone} == {path}:
            return f"so that `{path}:{line}` leads to a NaN, an infinity or an index out of range"
        if "CUDA error" in self.failure.cause.message:
            return "so that CUDA reports an error"
        if compares_with_a_reference(self.failure, self.patched):
            return "so that the result differs from the reference that the test computes"
        if not self._added or self.diff.extent_undone(self.patched, self.paths) != "detail":
            return None
        if all(map(self._is_a_kernel, self._undone)):
            return "in a kernel"
        if all(_KEEP_VALUES & {*edit.added} and not edit.removed for edit in edits):
            return "a copy or a wait"
        return "in a line beside its new parameter" if self._is_beside_a_parameter() else None

    def _is_beside_a_parameter(self) -> bool:
        (place, (today, new)), *others = self._undone.items()
        mine, theirs = set(new.splitlines()), set(today.splitlines())
        gained = _parameters(place, self.diff.code[place][1])
        had = _parameters(place, self.diff.code[place][0])
        is_swap = len(mine - theirs) == len(theirs - mine) == 1
        is_apart = had < gained and names_in(" ".join(mine ^ theirs)).isdisjoint(gained - had)
        return is_swap and is_apart and not others and len(self.diff.code) <= FEW_CHANGES

    def _is_a_kernel(self, place: Place) -> bool:
        file = self.patched[place[0]]
        function = scope_at(file, place[1].split("."))
        is_python = isinstance(function, Function) and is_compiled(file, function)
        return is_python or is_native(file.path)

    @cached_property
    def _undone(self) -> dict[Place, tuple[str, str]]:
        return self.diff.undone(self.patched, self.paths)

    @cached_property
    def _added(self) -> set[str]:
        """The commit's new definitions, and the parameters and attributes that old code gained."""
        found = set[str]()
        for place, (old, new) in self.diff.code.items():
            names = {*_parameters(place, new), *re.findall(r"self\.(\w+) = ", new)}
            found |= names - names_in(old) if old else {place[1].rpartition(".")[2]}
        return found - {""}


def mends_a_hang(diff: str, failure: Failure, culprit: Culprit) -> bool:
    """Nobody means a hang. To take back more than a line could still undo a feature."""
    if not (failure.phase == "timeout" and culprit.parent_passed):
        return False
    signs = [line[0] for line in diff.partition("\n@@")[2].split("\n")[1:] if line]
    return signs.count("+") == 1 and signs.count("-") <= 1


def _parameters(place: Place, code: str) -> set[str]:
    if is_native(place[0]):
        return set(_PARAMETER_IN_C.findall(code))
    header = "".join(re.findall(r"(?m)^(?:async )?def \w+(\(.*)", code))
    return set(re.findall(r"[(,] ?\**([^\W\d]\w*)", header))
