"""A branch's present waivers, each with its last decision. It is what lets a sweep resume."""

from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, delete, insert, select, update

from bot.waivers.decisions import WaiverDecision
from bot.waivers.history import DAY
from bot.waivers.service.tables import waiver_counts, waivers
from bot.waivers.sweep import Sweep
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction
from workers.waivers.waiver import Waiver

_URGENT_AGAIN_SECONDS = 7 * DAY


def mark_closed(tx: Transaction, repository: str, bugs: Collection[str]) -> tuple[str, ...]:
    """Gives those of the bugs that have waivers, and were not known to have been closed."""
    here = waivers.c.repository == repository
    others = tx.db.scalars(select(waivers.c.bug).where(here, ~waivers.c.bug_closed).distinct())
    new = tuple(sorted(bug for bug in others if bug in bugs))
    tx.db.execute(update(waivers).where(here, waivers.c.bug.in_(new)).values(bug_closed=True))
    return new


def branches_with_waivers(
    reader: Reader, repository: str, bugs: Collection[str] | None = None
) -> set[str | None]:
    query = select(waivers.c.branch).where(waivers.c.repository == repository).distinct()
    return set(reader.db.scalars(query.where(waivers.c.bug.in_(bugs)) if bugs else query))


def of_branch(table: Table, repository: str, branch: str | None) -> ColumnElement[bool]:
    return (table.c.repository == repository) & (table.c.branch == branch)


def forget(tx: Transaction, repository: str, branch: str) -> None:
    for table in (waivers, waiver_counts):
        tx.db.execute(delete(table).where(of_branch(table, repository, branch)))


class WaiverRecords:
    """Make it outside a transaction: it reads git."""

    def __init__(self, repository: str, sweep: Sweep, branch: str | None = None) -> None:
        self._place, self._origins = {"repository": repository, "branch": branch}, sweep.origins
        self._here = of_branch(waivers, repository, branch)
        self._counted_here = of_branch(waiver_counts, repository, branch)
        self.waivers = [waiver for waiver in sweep.inventory.waivers if waiver.switches_off]

    def key(self, waiver: Waiver) -> str:
        """The same when the line moves. A line that went and came back starts with no record."""
        origin = self._origins.get(waiver)
        identity = (waiver.path, waiver.test, waiver.text.split(), origin and origin.commit)
        return sha256(ascii(identity).encode()).hexdigest()[:32]

    def sync(self, tx: Transaction) -> None:
        """Store the waivers of the sweep's commit, which must be the branch's newest."""
        known = self._rows(tx)
        tx.db.execute(delete(waivers).where(self._here))
        if rows := [self._row(waiver, known.get(self.key(waiver))) for waiver in self.waivers]:
            tx.db.execute(insert(waivers), rows)
        counts = select(waiver_counts.c.total).where(self._counted_here)
        if (tx.db.scalar(counts.order_by(waiver_counts.c.id.desc()).limit(1)) or 0) != len(rows):
            count = {**self._place, "at": tx.now, "total": len(rows)}
            tx.db.execute(insert(waiver_counts).values(count))

    def record(self, tx: Transaction, decisions: Iterable[WaiverDecision]) -> None:
        """A decision from a real run is kept when a later sweep could not run the test."""
        for decision in decisions:
            row = update(waivers).where(self._here, waivers.c.key == self.key(decision.waiver))
            is_evidence = decision.telling not in (None, "untried", "blocked")
            open_to_it = row if is_evidence else row.where(waivers.c.tried_at.is_(None))
            tx.db.execute(open_to_it.values(ruling=decision.model_dump(mode="json")))
            if decision.telling not in (None, "untried"):
                tx.db.execute(row.values(tried_at=tx.now))

    def by_urgency(self, reader: Reader) -> list[Waiver]:
        """Those of closed bugs first, and in each part the longest untried."""
        rows = self._rows(reader)

        def rank(waiver: Waiver) -> tuple[bool, float, float]:
            if (row := rows.get(self.key(waiver))) is None:
                return True, 0, 0
            # One that keeps failing under a closed bug must not take every sweep's budget.
            is_urgent = row.bug_closed and (row.tried_at or 0) < reader.now - _URGENT_AGAIN_SECONDS
            return not is_urgent, row.tried_at or 0, row.written_at or 0

        return sorted(self.waivers, key=rank)

    def decisions(self, reader: Reader) -> list[WaiverDecision]:
        """The last decision on each waiver that has one, with the line where it now stands."""
        rows = self._rows(reader)
        found = ((waiver, rows.get(self.key(waiver))) for waiver in self.waivers)
        return [
            WaiverDecision.model_validate(row.ruling | {"waiver": waiver})
            for waiver, row in found
            if row and row.ruling
        ]

    def _rows(self, reader: Reader) -> dict[str, Row[Any]]:
        return {row.key: row for row in reader.db.execute(select(waivers).where(self._here))}

    def _row(self, waiver: Waiver, old: Row[Any] | None) -> dict[str, object]:
        origin = self._origins.get(waiver)
        return {
            **self._place,
            "key": self.key(waiver),
            "test": waiver.test,
            "platform": waiver.platform,
            "bug": waiver.bug,
            "written_at": origin and origin.time,
            "bug_closed": bool(old and old.bug_closed),
            "tried_at": old and old.tried_at,
            "ruling": old and old.ruling,
        }
