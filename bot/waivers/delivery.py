"""How `waivers clean` and `add` end: a local branch, perhaps a pull request, and what is shown."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.commits import save_branch
from bot.local.terminal import print_fields, print_json, print_markdown
from bot.publish.offer import Offer
from bot.review import markdown
from bot.review.write_up import WriteUp
from bot.waivers.sweep import Sweep

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


@dataclass(frozen=True)
class Delivery:
    text: WriteUp
    files: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None
    pull_request: str | None = None

    @classmethod
    def save(
        cls, sweep: Sweep, files: Mapping[str, bytes], text: WriteUp, branch: str
    ) -> "Delivery":
        if not files:
            return cls(text)
        commit = sweep.commit_of(files, text.commit_message)
        return cls(
            text, tuple(sorted(files)), save_branch(sweep.repository, branch, commit), commit
        )

    def publish(self, publisher: "LocalPublisher | None") -> "Delivery":
        if not (publisher and self.branch and self.commit):
            return self
        title, body = self.text.title, self.text.body
        offer = Offer(branch=self.branch, commit=self.commit, title=title, body=body)
        published = publisher.publish(offer)
        if not (published.is_offered and published.pull):
            print(published.why, file=sys.stderr)
            return self
        return replace(self, pull_request=published.pull.url)

    def show(self, as_json: bool, fields: Mapping[str, object]) -> None:
        """`fields` lead the JSON object."""
        text = self.text
        if as_json:
            names = ("branch", "commit", "files", "pull_request")
            own = {name: getattr(self, name) for name in names}
            print_json({**fields, **own, "title": text.title, "body": text.body})
        elif self.commit is None:
            print_markdown(text.body)
        else:
            print_markdown(f"# {markdown.prose(text.title)}\n\n{text.body}")
            pull_request = self.pull_request or "run this again with --open-pr, or push the branch"
            print_fields(
                {"Branch": f"{self.branch} ({self.commit[:12]})", "Pull request": pull_request}
            )
