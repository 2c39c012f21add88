"""How a local repair ends: its commit and branch, and what the person is shown."""

import shlex
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.local.checkout import Checkout
from bot.local.terminal import print_diff, print_fields, print_markdown
from bot.publish.commits import save_branch
from bot.publish.expectations import NEEDS_CONSENT, lacks_consent
from bot.publish.offer import Offer, Published, repair_offer
from bot.texts.facts import ReportFacts
from bot.texts.naming import branch_name
from bot.texts.question import Question
from bot.texts.write_up import WriteUp, write_up
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.git import GitError
from workers.repair.report import Intent, Outcome, Report, Upgrade

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


_NO_QUESTION = Question()


@dataclass(frozen=True)
class LocalRepair:
    report: Report
    text: WriteUp
    branch: str | None = None
    offer: Offer | None = None
    published: Published | None = None
    question: Question = _NO_QUESTION
    without_commands: str = ""
    """The text of the choices, for a terminal, where their commands follow it."""
    is_held: bool = False
    """It changes an expectation, and nobody has allowed a pull request with that."""

    @classmethod
    def save(
        cls,
        report: Report,
        ticket: Ticket,
        checkout: Checkout,
        question: Question = _NO_QUESTION,
        intent: Intent | None = None,
    ) -> "LocalRepair":
        """Write the report up, and put its patch, if it has one, on a local branch."""
        text, patch = write_up(report, [ticket], checkout.settings, question), report.patch
        if patch is None:
            bare = write_up(report, [ticket], checkout.settings, Question(how=question.how))
            return cls(report, text, question=question, without_commands=bare.body)
        repository, settings = checkout.repository, checkout.settings
        try:
            tree = repository.write_tree(patch.base, patch.changes)
        except GitError as error:
            raise BadInput(f"cannot store the patch in {repository.path}: {error}") from None
        if tree != patch.tree:
            raise RuntimeError(f"the patch gives tree {tree}, but {patch.tree} was tested")
        name = branch_name(ticket, settings.pull_request)
        offer = repair_offer(repository, settings, report, text, branch=name, base=ticket.branch)
        is_held = lacks_consent(repository, report, settings, intent)
        return cls(
            report, text, save_branch(repository, name, offer.commit), offer, is_held=is_held
        )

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
            "divergence": report.divergence and report.divergence.model_dump(mode="json"),
            **(report.upgrade or Upgrade()).model_dump(include={"culprit_package", "differences"}),
            "doubts": report.doubts,
            "findings": [finding.model_dump(mode="json") for finding in report.findings],
            "reason": report.reason,
            "choices": [one.model_dump(mode="json") for one in self.question.choices(report)],
            "title": self.text.title,
            "body": self.text.body,
            "diff": patch.diff if patch else None,
            "pull_request": self._url,
            "publishing": self.published and self.published.why,
            "usage": [one.model_dump(exclude={"transcript"}) for one in report.usage],
            "timings": report.timings,
        }

    def show(self) -> None:
        if self.offer is None:
            # Styled text breaks long lines, and a command must stay whole to be pasted.
            print_markdown(self.without_commands or self.text.body)
            choices = self.question.choices(self.report)
            print_fields({choice.heading: choice.command for choice in choices})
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
        flags = "--open-pr --intended" if self.is_held else "--open-pr"
        return [f"to open it, run this again with {flags}; or by hand: {push}"]

    @property
    def _culprit(self) -> str | None:
        return self.report.culprit.commit.id if self.report.culprit else None

    @property
    def _url(self) -> str | None:
        return self.published.url if self.published else None
