"""Turns decisions into a commit that takes waivers out, and the text of its pull request."""

from collections.abc import Sequence

from bot.texts.naming import title_of
from bot.texts.renderer import Renderer
from bot.texts.write_up import WriteUp
from bot.tickets.ticket import Ticket
from bot.waivers.decisions import WaiverDecision, with_siblings
from bot.waivers.listing import Row, row
from bot.waivers.sweep import Sweep
from fixers.wording import count
from workers.waivers.marks import LeftMark


class Removal:
    """`decisions` are about waivers as they stand in the sweep's commit."""

    def __init__(
        self,
        sweep: Sweep,
        decisions: Sequence[WaiverDecision],
        bug: str | None = None,
        left: Sequence[LeftMark] = (),
    ) -> None:
        self._sweep, self.bug, self._left = sweep, bug, left
        told = with_siblings(decisions, sweep.inventory)
        self.removed = [decision for decision in told if decision.removed]
        self.kept = [decision for decision in told if not decision.removed]
        self.files = sweep.inventory.without([decision.waiver for decision in self.removed])

    def fields(self) -> dict[str, object]:
        return {
            "removed": [*map(self._row, self.removed)],
            "kept": [*map(self._row, self.kept)],
            "left": [mark._asdict() for mark in self._left],
        }

    def _row(self, decision: WaiverDecision) -> Row:
        runs = [tally.model_dump() for tally in decision.tallies]
        listed = row(decision.waiver, self._sweep.age_days(decision.waiver))
        return listed | {"why": decision.why, "retests": runs}

    def write_up(self) -> WriteUp:
        settings, file = self._sweep.settings, self._sweep.inventory.file
        renderer = Renderer(settings.templates)
        summary = (
            f"Remove {count(len(self.removed), 'waiver')}" if self.removed else "No waiver can go"
        )
        ticket = Ticket(id=self.bug) if self.bug else None
        title = title_of(summary, ticket, settings.pull_request, "test", renderer)
        context = {
            "removed": self.removed,
            "kept": self.kept,
            "left": self._left,
            "flaws": file.flaws if file else [],
            "files": sorted(self.files),
            "age": self._sweep.age_days,
            "options": settings.sweep,
        }
        return WriteUp(
            title=title,
            body=renderer.render("unwaive.md.j2", **context),
            commit_message=f"{title}\n\n{renderer.render('unwaive.txt.j2', **context)}",
        )
