"""How a local repair ends: its commit and branch, and what the person is shown."""

import shlex
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.local.checkout import Checkout
from bot.local.terminal import print_diff, print_fields, print_markdown
from bot.publish.commits import commit_tree, save_branch
from bot.texts.facts import ReportFacts
from bot.texts.naming import branch_name
from bot.texts.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.git import GitError
from workers.repair.report import Outcome, Report

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher
    from bot.publish.offer import Published


@dataclass(frozen=True)
class LocalRepair:
    report: Report
    text: WriteUp
    branch: str | None = None
    commit: str | None = None
    published: "Published | None" = None

    @classmethod
    def save(cls, report: Report, ticket: Ticket, checkout: Checkout) -> "LocalRepair":
        """Write the report up, and put its patch, if it has one, on a local branch."""
        text, patch = write_up(report, [ticket], checkout.settings), report.patch
        if patch is None:
            return cls(report, text)
        repository, options = checkout.repository, checkout.settings.pull_request
        try:
            tree = repository.write_tree(patch.base, patch.changes)
        except GitError as error:
            raise BadInput(f"cannot store the patch in {repository.path}: {error}") from None
        if tree != patch.tree:
            raise RuntimeError(f"the patch gives tree {tree}, but {patch.tree} was tested")
        commit = commit_tree(repository, tree, patch.base, text.commit_message, options.author)
        branch = save_branch(repository, branch_name(ticket, options), commit)
        return cls(report, text, branch, commit)

    def publish(
        self, publisher: "LocalPublisher", ticket: Ticket, checkout: Checkout
    ) -> "LocalRepair":
        from bot.publish.offer import Offer, required_tree

        report = self.report
        if report.patch is None or self.commit is None:
            return self
        offer = Offer(
            # Not the local branch, which may have had to take another name.
            branch=branch_name(ticket, checkout.settings.pull_request),
            base=ticket.branch,
            commit=self.commit,
            title=self.text.title,
            body=self.text.body,
            draft=bool(report.doubts),
            cure=required_tree(checkout.repository, report.patch),
        )
        culprit = report.culprit.commit.id if report.culprit else None
        return replace(self, published=publisher.publish(offer, culprit))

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
            "commit": self.commit,
            "base": report.base,
            "files": patch.files if patch else [],
            "fixers": patch.fixers if patch else [],
            "tests": report.tests,
            "culprit": report.culprit.commit.id if report.culprit else None,
            "doubts": report.doubts,
            "title": self.text.title,
            "body": self.text.body,
            "diff": patch.diff if patch else None,
            "pull_request": self._pull_request,
            "publishing": self.published and self.published.why,
            "timings": report.timings,
        }

    def show(self) -> None:
        if self.branch is None or self.commit is None:
            print_markdown(self.text.body)
            return
        print_markdown(self.text.body, self.text.title)
        print_diff(ReportFacts(self.report).diff)
        print_fields(
            {
                "Verdict": self.report.verdict,
                "Branch": f"{self.branch} ({self.commit[:12]})",
                "Pull request": self._pull_request_lines(),
            }
        )

    def _pull_request_lines(self) -> list[str | None]:
        if self.published:
            return [self._pull_request, self.published.why]
        push = f"git push origin {shlex.quote(self.branch or '')}"
        return [f"to open it, run this again with --open-pr; or by hand: {push}"]

    @property
    def _pull_request(self) -> str | None:
        return self.published.pull.url if self.published and self.published.pull else None
