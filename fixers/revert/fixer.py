"""Offers the smallest change that cures the test and keeps the most of the culprit."""

from collections.abc import Iterator

from fixers.lab import Commit, Lab
from fixers.problem import Failure, Problem
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Kind, Proposal
from fixers.revert import texts
from fixers.revert.cleanups import cleanups
from fixers.revert.hazards import hazard
from fixers.revert.parts import CulpritParts, PartSet
from fixers.revert.search import PartSearch
from fixers.source import Source


class Revert:
    """Brings back what the culprit commit lost, and keeps as much as it can of what it added.

    It first finds the lines that the failing test needs undone, in code, data files or templates.
    They are found today even if they have since moved, been indented, had a variable renamed, or
    been edited again. Then it looks inside them for less:

    - One detail: an operator, a value, an argument, a default, a condition or a format spec.
    - Old and new side by side: both terms, conditions, entries, arguments, branches or statements.
    - Old around new: a dropped call, method, slice, `not`, `await` or `if`, applied again.

    The patch that loses the least comes first. If the gate rejects it, the next is tried, down to
    whole lines and then the whole commit. Parts that belong together go together: both ends of a
    moved statement, and the import or helper that restored code needs.

    It does not judge whether the change was meant: the search decides whether its patch is the fix
    or a choice. It does not undo a change to tests, delete the check that fails, or bend product
    code to suit a test's fake.
    """

    name = "revert"
    kind = Kind.REVERT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        culprit = lab.culprit() if isinstance(problem, Failure) else None
        if not isinstance(problem, Failure) or culprit is None or culprit.commit.parent is None:
            return
        undo = CulpritParts(culprit, source, lab)
        search, reasons = PartSearch(undo, problem, lab), []
        offered: set[PartSet] = set()
        for choices in search.rounds():
            is_fallback = bool(offered)
            for choice in (choice for choice in choices if choice not in offered):
                if reason := hazard(problem, source, undo.edits(choice)):
                    reasons.append(reason)
                    continue
                offered.add(choice)
                needed = next((one for one in search.needed if one <= choice), choice)
                yield self._proposal(culprit.commit, undo, choice, needed, is_fallback)
            if len(lab.rejections()) < len(offered):
                return
        if not offered and (undo.code or undo.lost):
            lost = f"; later commits rewrote {undo.lost} of its parts" if undo.lost else ""
            why = f"would {reasons[0]}" if reasons else f"does not cure the test{lost}"
            lab.decline(f"Undoing part of {culprit.commit.label} {why}.")

    def _proposal(
        self, commit: Commit, undo: CulpritParts, choice: PartSet, needed: PartSet, fallback: bool
    ) -> Proposal:
        return Proposal(
            fixer=self.name,
            title=texts.title_of(undo, choice, commit),
            root_cause=texts.root_cause(undo, needed, commit),
            fix=texts.fix(undo, choice),
            edits=(*_with_roles(undo, choice, needed), *cleanups(undo, choice)),
            doubts=texts.doubts(undo, choice),
            fallback=fallback,
        )


def _with_roles(undo: CulpritParts, choice: PartSet, needed: PartSet) -> list[Edit]:
    """Only one end of a move is required, or the gate might drop the other as needless."""
    ends = needed & {*undo.other_ends}
    required = needed - ends or {max(ends, key=lambda n: len(undo.parts[n][1].text))}
    return [
        edit.model_copy(update={"role": REQUIRED if n in required else OPTIONAL})
        for n, edit in zip(sorted(choice), undo.edits(choice), strict=True)
    ]
