"""How a local repair ends: its commit and branch, and what the person is shown."""

import shlex
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.local.checkout import Checkout
from bot.local.terminal import print_diff, print_fields, print_markdown
from bot.publish.commits import save_branch
from bot.publish.offer import Offer, Published, repair_offer
from bot.texts.facts import ReportFacts
from bot.texts.naming import branch_name
from bot.texts.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.git import GitError
from workers.repair.report import Choice, Outcome, Report

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


def choice_fields(choice: Choice) -> dict[str, object]:
    return {
        "intent": choice.intent,
        "title": choice.title,
        "summary": choice.summary,
        "diff": choice.patch.diff,
        "files": choice.patch.files,
        "doubts": choice.doubts,
        "stopgap": choice.is_stopgap,
    }


@dataclass(frozen=True)
class LocalRepair:
    report: Report
    text: WriteUp
    branch: str | None = None
    offer: Offer | None = None
    published: Published | None = None

    @classmethod
    def save(cls, report: Report, ticket: Ticket, checkout: Checkout) -> "LocalRepair":
        """Write the report up, and put its patch, if it has one, on a local branch."""
        text, patch = write_up(report, [ticket], checkout.settings), report.patch
        if patch is None:
            return cls(report, text)
        repository, settings = checkout.repository, checkout.settings
        try:
            tree = repository.write_tree(patch.base, patch.changes)
        except GitError as error:
            raise BadInput(f"cannot store the patch in {repository.path}: {error}") from None
        if tree != patch.tree:
            raise RuntimeError(f"the patch gives tree {tree}, but {patch.tree} was tested")
        name = branch_name(ticket, settings.pull_request)
        offer = repair_offer(repository, settings, report, text, branch=name, base=ticket.branch)
        return cls(report, text, save_branch(repository, name, offer.commit), offer)

    def publish(self, publisher: "LocalPublisher") -> "LocalRepair":
        if self.offer is None or self.branch is None:
            return self
        return replace(self, published=publisher.publish(self.offer, self.branch, self._culprit))

    @property
    def outcome(self) -> Outcome:
        is_duplicate = self.published and self.published.state == "duplicate"
        return Outcome.DUPLICATE if is_duplicate else self.report.outcome

    def fields(self) -> dict[str, object]:
        report, patch = self.report, self.report.patch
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
            "doubts": report.doubts,
            "findings": [finding.model_dump(mode="json") for finding in report.findings],
            "reason": report.reason,
            "choices": [choice_fields(choice) for choice in report.choices],
            "title": self.text.title,
            "body": self.text.body,
            "diff": patch.diff if patch else None,
            "pull_request": self._url,
            "publishing": self.published and self.published.why,
            "timings": report.timings,
        }

    def show(self) -> None:
        if self.offer is None:
            print_markdown(self.text.body)
            return
        print_markdown(self.text.body, self.text.title)
        print_diff(ReportFacts(self.report).diff)
        print_fields(
            {
                "Verdict": self.report.verdict,
                "Branch": f"{self.branch} ({self.offer.commit[:12]})",
                "Pull request": self._pull_request_lines(),
            }
        )

    def _pull_request_lines(self) -> list[str | None]:
        if self.published:
            return [self._url, self.published.why]
        push = f"git push origin {shlex.quote(self.branch or '')}"
        return [f"to open it, run this again with --open-pr; or by hand: {push}"]

    @property
    def _culprit(self) -> str | None:
        return self.report.culprit.commit.id if self.report.culprit else None

    @property
    def _url(self) -> str | None:
        return self.published.url if self.published else None
