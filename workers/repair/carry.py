"""Carries a proved patch over to another commit, or other tests, and proves it again."""

from fixers.proposal import Edit
from fixers.source import SourceFile
from workers.repair.draft import Draft, Piece
from workers.repair.gate import Passed
from workers.repair.gate.exercised import needless_cures
from workers.repair.goal import Goal
from workers.repair.report import Patch, Rejection
from workers.repair.search import Search
from workers.repair.stop import Rejected


def carried(patch: Patch, goal: Goal | None, search: Search) -> Passed | None:
    bench = search.bench
    every_step = frozenset(range(len(patch.steps)))
    try:
        pieces = []
        for edit in patch.edits:
            old = bench.repository.read(patch.base, edit.path)
            if old is None or edit.path not in bench.source:
                raise Rejected(f"`{edit.path}` is gone.")
            moved = _moved(edit, SourceFile(edit.path, old), bench.source[edit.path])
            pieces.append(Piece(moved, every_step))
        if goal is None and any(
            bench.repository.read(patch.base, path) != bench.source.read(path)
            for path in {edit.path for edit in patch.edits}
        ):
            raise Rejected("The file has changed, so the proof must be made again.")
        draft = Draft(bench.source, tuple(pieces), patch.steps)
        # Other tests may need fewer of the cures, but the text must stay as it was proved.
        if goal:
            draft = draft.demoted(needless_cures(draft, goal, bench))
        return search.gate.judge(draft, goal)
    except Rejected as why:
        step = patch.steps[0]
        search.rejected.append(
            Rejection(fixer=step.fixer, title=step.title, why=str(why), diff=patch.diff)
        )
        return None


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
