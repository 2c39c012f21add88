"""How a local repair ends: its commit and branch, and what the person is shown."""

import shlex
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.local.checkout import Checkout
from bot.local.keeping import keeping
from bot.local.session import STOPPED
from bot.local.terminal import print_diff, print_fields, print_markdown, print_table
from bot.markdown import printable
from bot.publish.commits import commit_tree, save_branch
from bot.publish.expectations import NEEDS_CONSENT, lacks_consent
from bot.publish.offer import Offer, Published, repair_offer
from bot.repair.local import working_tree
from bot.repair.local.causes import CauseRow, cause_rows
from bot.texts.facts import ReportFacts
from bot.texts.naming import branch_name, branch_suffix
from bot.texts.question import Question
from bot.texts.renderer import Renderer
from bot.texts.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.known import KnownFailure
from workers.repair.report import Intent, Outcome, Report, Upgrade

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


_NO_QUESTION = Question()
_CAUSES = "causes.md.j2"
_MOST_DIAGNOSES = 5


@dataclass(frozen=True)
class LocalRepair:
    report: Report
    ticket: Ticket
    checkout: Checkout
    question: Question = _NO_QUESTION
    is_suite: bool = False
    """No test was named. Each cause then gets a commit, even if all are repaired."""
    commits: tuple[str, ...] = ()
    branch: str | None = None
    offer: Offer | None = None
    published: Published | None = None
    is_held: bool = False
    """It changes an expectation, and nobody has allowed a pull request with that."""
    is_applied: bool = False

    def save(self, intent: Intent | None = None) -> "LocalRepair":
        """Put what was repaired on a local branch."""
        if not (mended := self.report.mended):
            return self
        repository, settings = self.checkout.repository, self.checkout.settings
        parts = [c.report for c in self.report.causes if c.report and c.outcome == Outcome.FIXED]
        is_stack = parts and (self.is_suite or not self.report.patch)
        name = branch_name(self.ticket, settings.pull_request)
        if self.is_suite:
            folder = self.checkout.folder.current
            name = f"{settings.pull_request.branch_prefix}suite{branch_suffix(folder.strip('.'))}"
        commits = [mended.base]
        for part in parts if is_stack else [mended]:
            commits.append(self._commit(part, commits[-1]))
        text, base = self._write_up(mended), self.ticket.branch
        offer = repair_offer(repository, settings, mended, text, branch=name, base=base)
        return replace(
            self,
            commits=tuple(commits[1:]),
            branch=save_branch(repository, name, commits[-1]),
            offer=offer.model_copy(update={"commit": commits[-1], "parent": mended.base}),
            is_held=lacks_consent(repository, mended, settings, intent),
        )

    def _commit(self, report: Report, parent: str) -> str:
        repository, patch = self.checkout.repository, report.patch
        assert patch
        tree = repository.write_tree(parent, patch.changes)
        if tree != patch.tree:
            raise RuntimeError(f"the patch gives tree {tree}, but {patch.tree} was tested")
        author = self.checkout.settings.pull_request.author
        return commit_tree(repository, tree, parent, self._write_up(report).commit_message, author)

    def keeping(self) -> AbstractContextManager[None]:
        patch = self.report.mended.patch if self.report.mended else None
        base, tree = (patch.base, patch.tree) if patch else (self.report.base, None)
        return keeping(self.checkout.repository, base, tree, self.branch)

    def apply(self) -> "LocalRepair":
        if not (self.report.mended and self.report.mended.patch):
            return self
        working_tree.apply(self.report.mended.patch, self.checkout.repository)
        return replace(self, is_applied=True)

    def publish(self, publisher: "LocalPublisher") -> "LocalRepair":
        if self.offer is None or self.branch is None:
            return self
        if self.is_held:
            return replace(self, published=Published(state="held", why=NEEDS_CONSENT))
        return replace(self, published=publisher.publish(self.offer, self.branch, self._culprit))

    @property
    def outcome(self) -> Outcome:
        is_duplicate = self.published and self.published.state == "duplicate"
        return Outcome.DUPLICATE if is_duplicate else self.report.outcome

    def fields(self) -> dict[str, object]:
        report, mended, rows = self.report, self.report.mended or self.report, self._rows
        patch, text = mended.patch, self._write_up(report) if report.patch else self._diagnosis()
        return {
            "outcome": self.outcome,
            "verdict": report.verdict,
            "summary": report.summary,
            "branch": self.branch,
            "commit": self.offer and self.offer.commit,
            "base": report.base,
            "files": patch.files if patch else [],
            "fixers": patch.fixers if patch else [],
            "tests": report.tests,
            "culprit": self._culprit,
            "divergence": report.divergence and report.divergence.model_dump(mode="json"),
            **(report.upgrade or Upgrade()).model_dump(include={"culprit_package", "differences"}),
            "doubts": mended.doubts,
            "findings": [finding.model_dump(mode="json") for finding in mended.findings],
            "reason": mended.reason,
            "choices": [one.model_dump(mode="json") for row in rows for one in row.choices],
            "title": text.title,
            "body": text.body,
            "diff": patch.diff if patch else None,
            "pull_request": self._url,
            "publishing": self.published and self.published.why,
            "usage": [one.model_dump(exclude={"transcript"}) for one in report.usage],
            "causes": [row.fields() for row in rows],
            "timings": report.timings,
            "warnings": self.ticket.warnings,
        }

    def show(self, *, may_apply: bool = False) -> None:
        report, rows = self.report, self._rows
        if self.is_suite and not report.causes:
            print(printable(report.summary))
            return
        is_written_up = bool(report.patch and self.offer and len(rows) < 2)
        if is_written_up:
            text = self._write_up(report)
            print_markdown(text.body, text.title)
        elif not report.patch:
            # Styled text breaks long lines, and a command must stay whole to be pasted.
            print_markdown(self._diagnosis(for_terminal=True).body)
        if self.report.mended:
            self._show_patch(self.report.mended, is_written_up, may_apply)
        for row in (row for row in rows if row.choices):
            print()
            print_fields({choice.heading: choice.command for choice in row.choices})
        if report.causes:
            print()
            print_table(("Cause", "Tests", "Outcome", "Next step"), (row.cells() for row in rows))

    def _show_patch(self, mended: Report, is_written_up: bool, may_apply: bool) -> None:
        print_diff(ReportFacts(mended).diff)
        fields: dict[str, object] = {"Verdict": mended.verdict}
        if not is_written_up:
            fields = {"Repaired": mended.repairs}
            fields["Proof"] = [c.summary for c in mended.checks if c.name == "unbroken"]
            fields |= {"To weigh": list(mended.doubts)} if mended.doubts else {}
            fields["Verdict"] = f"{mended.verdict}{' (of the patch)' * (not self.report.patch)}"
        if self.offer:
            size = f", {len(self.commits)} commits" * (len(self.commits) > 1)
            fields["Branch"] = f"{self.branch} ({self.offer.commit[:12]}{size})"
            fields["Pull request"] = self._pull_request_lines()
        elif self.is_applied:
            fields["Written to"] = mended.patch.files if mended.patch else []
        else:
            fields["Your files"] = (
                "are as they were" + ": to write the patch, add --apply" * may_apply
            )
        print_fields(fields)

    def _write_up(self, report: Report, question: Question | None = None) -> WriteUp:
        return write_up(report, [self.ticket], self.checkout.settings, question or self.question)

    def _diagnosis(self, *, for_terminal: bool = False) -> WriteUp:
        """With several causes, that of each one that is left. A terminal has its own table."""

        def of(report: Report, question: Question) -> WriteUp:
            return self._write_up(report, Question(how=question.how) if for_terminal else question)

        report, rows = self.report, self._rows
        if len(rows) < 2 and not report.partial:
            return of(report, self.question)
        left = [row for row in rows if row.cause.outcome != Outcome.FIXED]
        texts = [of(row.cause.report, row.question).body for row in left if row.cause.report]
        title = report.summary.partition(". ")[0].rstrip(".")
        shown = {"texts": texts[:_MOST_DIAGNOSES], "rows": [] if for_terminal else rows}
        # Proved patches are still shown when a repository's template is broken.
        with suppress(BadInput):
            own = Renderer(self.checkout.settings.templates)
            return WriteUp(title=title, body=own.render(_CAUSES, report=report, **shown))
        return WriteUp(title=title, body=Renderer().render(_CAUSES, report=report, **shown))

    @property
    def _rows(self) -> list[CauseRow]:
        return cause_rows(self.report, self.commits, self.question, is_suite=self.is_suite)

    def _pull_request_lines(self) -> list[str | None]:
        if self.published:
            return [self._url, self.published.why]
        push = f"git push origin {shlex.quote(self.branch or '')}"
        flags = "--open-pr --intended" if self.is_held else "--open-pr"
        return [f"to open it, run this again with {flags}; or by hand: {push}"]

    @property
    def _culprit(self) -> str | None:
        return self.report.culprit.commit.id if self.report.culprit else None

    @property
    def _url(self) -> str | None:
        return self.published.url if self.published else None


def stopped_fields(
    known: Sequence[KnownFailure], ticket: Ticket, checkout: Checkout
) -> dict[str, object]:
    """The usual fields and `known`, for a repair that a signal has ended."""
    tests = tuple(dict.fromkeys(one.test for one in known))
    report = Report(outcome=Outcome.NO_FIX, summary=STOPPED, base=checkout.head, tests=tests)
    return LocalRepair(report, ticket, checkout).fields() | {
        "outcome": "cancelled",
        "culprit": next((one.culprit.id for one in known if one.culprit), None),
        "title": STOPPED,
        "body": Renderer().render("known.md.j2", known=known, has_ended=True),
        "known": [one.model_dump(mode="json") for one in known],
    }
