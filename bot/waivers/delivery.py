"""How `waivers clean` and `add` end: a local branch, perhaps a pull request, and what is shown."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bot.local.terminal import print_fields, print_json, print_markdown
from bot.publish.commits import save_branch
from bot.texts.write_up import WriteUp
from bot.waivers.sweep import Sweep

if TYPE_CHECKING:
    from bot.publish.local import LocalPublisher


def deliver(
    sweep: Sweep,
    files: Mapping[str, bytes],
    text: WriteUp,
    name: str,
    publisher: "LocalPublisher | None",
    fields: Mapping[str, object] | None,
) -> None:
    """Commit `files` to the branch `name`. With `fields`, show JSON that starts with them."""
    offer = sweep.offer(files, text, branch=name) if files else None
    commit = offer and offer.commit
    branch = commit and save_branch(sweep.repository, name, commit)
    url, how = None, "to open it, run this again with --open-pr"
    try:
        if publisher and offer and branch:
            published = publisher.publish(offer, branch)
            url, how = published.url, published.why
    finally:
        # The result is shown even if the forge refuses it.
        if fields is not None:
            made = {"branch": branch, "commit": commit, "files": sorted(files), "pull_request": url}
            print_json({**fields, **made, "title": text.title, "body": text.body})
        elif commit:
            print_markdown(text.body, text.title)
            print_fields({"Branch": f"{branch} ({commit[:12]})", "Pull request": [url, how]})
        else:
            print_markdown(text.body)
