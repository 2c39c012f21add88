"""Renames a subclass's method that still has the name which its base class used to call."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from fixers.analysis.overrides.refusal import Refusal
from fixers.analysis.overrides.renaming import definer, family, rename_member
from fixers.lab import Lab, Probe
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.calls import positional, rename
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    class_around,
    is_abstract,
    is_self,
    is_super,
    statements,
)
from fixers.syntax.declining import Decline
from fixers.syntax.history import revisions
from fixers.syntax.joining import joined
from fixers.syntax.names import Function, qualified, resolve
from fixers.syntax.words import likeness, names_in, title
from fixers.wording import listed


@dataclass(frozen=True)
class MissedRename:
    """`base` calls `new` where `offender` still supplies `old`."""

    source: Source
    base: Class
    offender: Class
    old: str
    new: str
    evidence: str | None
    """What shows the rename; None where only the two methods' shapes do."""

    @property
    def classes(self) -> list[Class]:
        """The classes to edit, the failing one first."""
        first = definer(self.source, self.offender, self.old)
        related = family(self.source, self.base, self.offender)
        lagging = [
            cls for cls in related if self.old in cls.members and self.new not in cls.members
        ]
        return sorted(lagging, key=lambda cls: cls != first)

    def edits(self) -> list[Edit]:
        classes = self.classes
        edits: list[Edit] = []
        for cls in classes:
            edits += rename_member(cls, self.old, self.new, OPTIONAL if edits else REQUIRED)
        for file in self.source.mentioning(self.old):
            if not file.is_test or file is self.offender.file:
                uses = self._uses(file, classes)
                edits += [rename(file, use, self.new, OPTIONAL) for use in uses]
        return edits

    def _uses(self, file: SourceFile, classes: list[Class]) -> Iterator[ast.Attribute]:
        """The uses of the old name that are sure to mean a renamed method."""
        for node in file.parents:
            if isinstance(node, ast.Attribute) and node.attr == self.old:
                owner = node.value
                if is_self(owner) or is_super(owner):
                    cls = class_around(file, node)
                else:
                    named = owner.func if isinstance(owner, ast.Call) else owner
                    cls = as_class(resolve(self.source, file, named))
                if cls and definer(self.source, cls, self.old) in classes:
                    yield node

    def proposal(self, fixer: str) -> Proposal:
        first, old, new = self.classes[0], self.old, self.new
        guess = f"No history shows that `{old}` became `{new}`; their signatures and the tests do."
        return Proposal(
            fixer=fixer,
            title=title(
                f"Rename `{first.name}.{old}` to `{new}`", "Follow the rename of a base method"
            ),
            root_cause=f"`{self.base.name}` calls `{new}`, but `{first.name}` still defines that "
            f"method as `{old}`.",
            fix=f"Rename `{old}` to `{new}` in {listed(cls.name for cls in self.classes)}, "
            "with its uses there.",
            edits=tuple(self.edits()),
            doubts=() if self.evidence else (guess,),
            notes=(self.evidence,) if self.evidence else (),
        )


def proposals(refusal: Refusal, source: Source, lab: Lab, fixer: str) -> list[Proposal]:
    for offender in refusal.offenders:
        lags = [
            lag
            for new, base in _missing(refusal, source, offender)
            if (lag := _lag(refusal, source, lab, base, offender, new))
        ]
        if lags and len({lag.old for lag in lags}) == len(lags):
            whole = joined([lag.proposal(fixer) for lag in lags])
            for lag in lags:
                _require_use(lag, whole.edits, lab)
            return [whole]
    return []


def _missing(refusal: Refusal, source: Source, offender: Class) -> Iterator[tuple[str, Class]]:
    """The methods that the error asks for and that the offender only inherits."""
    for name in sorted(refusal.unimplemented or refusal.said):
        base = definer(source, offender, name)
        method = base.method(name) if base and base != offender else None
        if base and method and (is_abstract(method) or refusal.at_definition):
            yield name, base


def _lag(
    refusal: Refusal, source: Source, lab: Lab, base: Class, offender: Class, new: str
) -> MissedRename | None:
    above = ancestry(source, base)
    own = [cls for cls in ancestry(source, offender) if cls not in above]
    orphans = {
        name: (cls, method)
        for cls in own[::-1]
        for name in cls.members
        if (method := cls.method(name)) and not definer(source, base, name)
    }
    for revision in revisions(lab, base.file, base.node):
        if new in revision.added:
            former = [old for old in revision.removed if any(old in cls.members for cls in own)]
            if len(former) > 1 or len(revision.added) > 1:
                former = [old for old in former if revision.successor(old) == new]
            if not former:
                raise Decline(
                    f"`{offender.name}` does not implement `{base.name}.{new}`, which is new in "
                    f"{revision.label} and no rename of one of its methods."
                )
            evidence = f"`{base.name}.{former[0]}` became `{new}` in {revision.label}."
            return MissedRename(source, base, offender, former[0], new, evidence)
    wanted = base.method(new)
    assert wanted
    alike = [old for old, found in orphans.items() if _shape(*found) == _shape(base, wanted)]
    told = [old for old in alike if old in refusal.said | names_in(unparse(base.node))]
    if len(told) == 1 and told[0] in refusal.said:
        return MissedRename(source, base, offender, told[0], new, "The error names both methods.")
    unused = [old for old in alike if not _is_used_elsewhere(source, own, old)]
    similar = [old for old in alike if likeness(old, new) >= 0.6]
    for choice in (told, [old for old in similar if old in unused], unused, similar):
        if len(choice) == 1:
            return MissedRename(source, base, offender, choice[0], new, None)
    return None


def _shape(cls: Class, method: Function) -> tuple[type, int, bool]:
    return type(method), len(positional(cls.file, method)), method.name.startswith("__")


def _is_used_elsewhere(source: Source, own: list[Class], name: str) -> bool:
    """Whether the method has callers beyond its class, or is a helper of another override."""
    return any(
        not is_self(node.value) or (class_around(file, node) in own and name.startswith("_"))
        for file in source.mentioning(f".{name}")
        for node in file.parents
        if isinstance(node, ast.Attribute) and node.attr == name
        if not is_super(node.value) and not qualified(file, node.value)
    )


def _require_use(lag: MissedRename, edits: tuple[Edit, ...], lab: Lab) -> None:
    """A guessed rename counts only if the base class is then seen to call the method."""
    first = lag.classes[0]
    method = first.method(lag.old)
    if lag.evidence or not method:
        return
    line = (statements(method) or method.body)[0].lineno
    code = "def probe(frame, arg):\n    return True"
    findings = lab.trial(
        edits, probes=[Probe(path=first.file.path, line=line, code=code, when="call")]
    )
    callers = (frame for seen in findings.observations for frame in seen.stack[-2:-1])
    if all(frame.function.startswith(f"{first.name}.") for frame in callers):
        raise Decline(
            f"`{lag.offender.name}` lacks `{lag.new}`. Its `{lag.old}` has that shape, but neither "
            "history nor a test shows that it is the same method."
        )
