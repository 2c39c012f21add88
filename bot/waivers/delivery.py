"""How `waivers clean` and `add` end: a local branch, perhaps a pull request, and what is shown."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from bot.local.keeping import keeping
from bot.local.terminal import print_fields, print_json, print_markdown
from bot.publish.commits import save_branch
from bot.streams import require_output_written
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
    kept = partial(keeping, sweep.repository, sweep.commit, offer.commit if offer else None)
    branch, url, how = None, None, "to open it, run this again with --open-pr"
    try:
        with kept():
            branch = save_branch(sweep.repository, name, offer.commit) if offer else None
        if publisher and offer and branch:
            published = publisher.publish(offer, branch)
            url, how = published.url, published.why
    finally:
        # The result is shown even if git or the forge refuses it.
        commit = offer.commit if offer and branch else None
        if fields is not None:
            made = {"branch": branch, "commit": commit, "files": sorted(files), "pull_request": url}
            print_json({**fields, **made, "title": text.title, "body": text.body})
        elif commit:
            print_markdown(text.body, text.title)
            print_fields({"Branch": f"{branch} ({commit[:12]})", "Pull request": [url, how]})
        else:
            print_markdown(text.body)
    with kept(branch):
        require_output_written()
