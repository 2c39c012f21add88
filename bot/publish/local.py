"""Opens a pull request from a person's checkout, with no service."""

import time
from pathlib import Path

from bot.forge.account import Account
from bot.forge.address import repository_of
from bot.forge.client import Forge
from bot.forge.credentials import Credentials
from bot.forge.errors import Refused, Unavailable
from bot.forge.mirror import Mirror
from bot.forge.options import ForgeOptions
from bot.logs import keep_logs_off_stdout
from bot.publish.change import ChangeSet
from bot.publish.offer import Offer, Published
from bot.publish.publisher import publish
from bot.publish.reviewers import suggest_reviewers
from workers.git import Repository
from workers.git.merging import conflicts
from workers.git.refs import upstream_branch
from workers.git.remotes import clone_shared
from workers.scratch import scratch_folder

_PAUSES = (1, 4, 15)
_LONGEST_PAUSE = 90
_ACTIONS = "github-actions[bot]"
_NO_CI = (
    "It was opened with GITHUB_TOKEN, so its CI does not start by itself: approve its runs, or "
    "close and reopen it. With an App's or an account's token, CI starts."
)


class LocalPublisher:
    """Make it before the work: a missing token or a wrong remote is then found at once."""

    def __init__(self, checkout: Repository, options: ForgeOptions) -> None:
        keep_logs_off_stdout()
        self._checkout = checkout
        name = repository_of(checkout, options)
        self._account = Account(options, Credentials.of_user())
        try:
            self._forge: Forge = self._account.forge(name)
            self._forge.describe()
        except Unavailable as error:
            raise Refused(f"{error} Try again later, or leave out --open-pr.") from None

    def publish(self, offer: Offer, local_branch: str, culprit: str | None = None) -> Published:
        """With no base in the offer, it goes to the branch that the checkout tracks.

        `local_branch` holds the commit here. It differs from the offer's where that name was taken.
        """
        with scratch_folder("publish") as folder:
            # Other people's pull requests are fetched, and they do not belong in the checkout.
            clone_shared(self._checkout, folder)
            offer = offer.model_copy(update={"base": offer.base or upstream_branch(self._checkout)})
            pauses = iter(_PAUSES)
            while True:
                try:
                    return self._attempt(folder, offer, culprit)
                except Unavailable as error:
                    pause = next(pauses, None)
                    if pause is None or (error.retry_after or 0) > _LONGEST_PAUSE:
                        advice = f"The patch is kept on {local_branch}: try again later."
                        raise Refused(f"{error} {advice}") from None
                    time.sleep(error.retry_after or pause)

    def _attempt(self, folder: Path, offer: Offer, culprit: str | None) -> Published:
        mirror = Mirror(folder, self._forge, self._account.push_target(self._forge))
        published = _overtaken(mirror, offer) or publish(mirror, offer)
        if published.state == "opened" and published.pull:
            suggest_reviewers(mirror, published.pull, offer.start, offer.commit, culprit)
        author = published.pull.author if published.pull else None
        if published.state in ("opened", "updated") and author == _ACTIONS:
            return published.model_copy(update={"why": f"{published.why} {_NO_CI}"})
        return published


def _overtaken(mirror: Mirror, offer: Offer) -> Published | None:
    """The checkout may be behind the forge, where these lines may have changed since."""
    repository, base = mirror.repository, offer.base or mirror.forge.default_branch()
    head, parent = mirror.head(base), repository.resolve(offer.start)
    if head == parent or not repository.is_ancestor(parent, head):
        return None
    if ChangeSet(repository, parent, offer.required_change).is_made_by(head):
        return Published(state="duplicate", why=f"`{base}` already has this change: pull it.")
    if conflicts(repository, head, offer.commit):
        raise Refused(f"These lines have changed on {base} since your HEAD: pull, and run again.")
    return None
