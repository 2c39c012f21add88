"""Carries a proved patch over to another commit, or other tests, and proves it again."""

from fixers.proposal import Edit
from fixers.source import SourceFile
from workers.repair.candidate import Candidate
from workers.repair.report import Patch, Rejection
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.trim import needless_edits
from workers.repair.search.walk import Search
from workers.repair.stop import Rejected
from workers.trials.goal import Goal
from workers.trials.harness import Harness


def rebased(patch: Patch, goal: Goal | None, search: Search) -> ProvedPatch | None:
    harness = search.harness
    try:
        candidate = carried_over(patch, harness)
        if goal is None and any(
            harness.repository.read(patch.base, path) != harness.source.read(path)
            for path in {edit.path for edit in patch.edits}
        ):
            raise Rejected("The file has changed, so the proof must be made again.")
        # Other tests may need fewer of the edits, but the text must stay as it was proved.
        if goal:
            candidate = candidate.with_optional(needless_edits(candidate, goal, harness))
        return search.gate.prove(candidate, goal)
    except Rejected as why:
        step = patch.steps[0]
        search.rejected.append(
            Rejection(fixer=step.fixer, title=step.title, why=str(why), diff=patch.diff)
        )
        return None


def carried_over(patch: Patch, harness: Harness) -> Candidate:
    """The patch's edits, on the harness's base. Raises `Rejected`."""
    edits = []
    for edit in patch.edits:
        old = harness.repository.read(patch.base, edit.path)
        if (old is None) == (edit.path in harness.source):
            raise Rejected(f"`{edit.path}` is {'there already' if old is None else 'gone'}.")
        file = harness.source.or_empty(edit.path)
        edits.append(_moved(edit, SourceFile(edit.path, old or b""), file))
    return Candidate.of(harness.source, edits, patch.steps)


def _moved(edit: Edit, old: SourceFile, new: SourceFile) -> Edit:
    shift = 0
    for change in old.edits_to(new.text):
        if change.end <= edit.start:
            shift += len(change.text) - (change.end - change.start)
        elif change.start < edit.end or change.start < edit.start:
            raise Rejected(
                f"It conflicts with a change at `{edit.path}:{old.line_of(edit.start)}`."
            )
    return edit.model_copy(update={"start": edit.start + shift, "end": edit.end + shift})
