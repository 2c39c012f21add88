"""How a local repair ends: its commit and branch, and what the person is shown."""

import shlex
from dataclasses import dataclass

from bot.commits import commit_tree, save_branch
from bot.local.checkout import Checkout
from bot.local.terminal import print_diff, print_fields, print_markdown
from bot.review import markdown
from bot.review.evidence import Evidence
from bot.review.write_up import WriteUp, branch_name, write_up
from bot.tickets.ticket import Ticket
from workers.repair.report import Report, Verdict


@dataclass(frozen=True)
class Result:
    report: Report
    text: WriteUp
    branch: str | None = None
    commit: str | None = None
    pull_request: str | None = None

    @classmethod
    def save(cls, report: Report, ticket: Ticket, checkout: Checkout) -> "Result":
        """Write the report up, and put its patch, if it has one, on a local branch."""
        text, patch = write_up(report, [ticket], checkout.settings), report.patch
        if patch is None:
            return cls(report, text)
        repository, options = checkout.repository, checkout.settings.pull_request
        tree = repository.write_tree(patch.base, patch.changes)
        if tree != patch.tree:
            raise RuntimeError(f"the patch gives tree {tree}, but {patch.tree} was tested")
        commit = commit_tree(repository, tree, patch.base, text.commit_message, options.author)
        branch = save_branch(repository, branch_name(ticket, options), commit)
        return cls(report, text, branch, commit)

    def fields(self) -> dict[str, object]:
        report, patch = self.report, self.report.patch
        return {
            "outcome": report.outcome,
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
            "pull_request": self.pull_request,
            "timings": report.timings,
        }

    def show(self) -> None:
        if self.branch is None or self.commit is None:
            print_markdown(self.text.body)
            return
        print_markdown(f"# {markdown.prose(self.text.title)}\n\n{self.text.body}")
        print_diff(Evidence(self.report).diff)
        draft = " --draft" if self.report.verdict is Verdict.NEEDS_FOLLOW_UP else ""
        branch = shlex.quote(self.branch)
        how = [
            "run this again with --open-pr, or:",
            f"git push origin {branch} && gh pr create --head {branch} --fill{draft}",
        ]
        print_fields(
            {
                "Verdict": self.report.verdict,
                "Branch": f"{self.branch} ({self.commit[:12]})",
                "Pull request": self.pull_request or how,
            }
        )
