"""Turns rulings into a commit that takes waivers out, and the text of its pull request."""

from collections.abc import Sequence

from bot.review.naming import title_of
from bot.review.renderer import Renderer
from bot.review.write_up import WriteUp
from bot.tickets.ticket import Ticket
from bot.waivers.listing import Row, row
from bot.waivers.rulings import Ruling, with_siblings
from bot.waivers.sweep import Sweep
from fixers.wording import count


class Removal:
    """`rulings` are about waivers as they stand in the sweep's commit."""

    def __init__(self, sweep: Sweep, rulings: Sequence[Ruling], bug: str | None = None) -> None:
        self._sweep, self.bug = sweep, bug
        told = with_siblings(rulings, sweep.inventory)
        self.removed = [ruling for ruling in told if ruling.removed]
        self.kept = [ruling for ruling in told if not ruling.removed]
        self.files = sweep.inventory.without([ruling.waiver for ruling in self.removed])

    def fields(self) -> dict[str, object]:
        return {"removed": [*map(self._row, self.removed)], "kept": [*map(self._row, self.kept)]}

    def _row(self, ruling: Ruling) -> Row:
        runs = [tally.model_dump() for tally in ruling.tallies]
        listed = row(ruling.waiver, self._sweep.age_days(ruling.waiver))
        return listed | {"why": ruling.why, "retests": runs}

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
