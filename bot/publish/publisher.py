"""Pushes a commit and opens its pull request. Every step may be repeated after a crash."""

import re
from collections.abc import Callable

from bot.forge.client import Forge
from bot.forge.errors import Refused
from bot.forge.mirror import Mirror
from bot.forge.records import Pull
from bot.forge.text import marked, marker
from bot.publish.change import ChangeSet
from bot.publish.commits import is_own_work
from bot.publish.offer import Offer, Published
from bot.publish.rivals import Rivals
from workers.git.commits import tree_and_parents

REJECTED = "A person closed the pull request with this patch, so the bot does not offer it again."
_PATCH_MARK = re.compile(re.escape(marker("patch:KEY")).replace("KEY", r"\w+"))


def publish(
    mirror: Mirror, offer: Offer, before_write: Callable[[], object] = lambda: None
) -> Published:
    """Open the offer's pull request, or update the open one of its branch.

    `before_write` raises if the caller may no longer publish.
    """
    base = offer.base or mirror.forge.default_branch()
    change = ChangeSet(mirror.repository, offer.start, offer.required_change)
    rivals = Rivals(mirror, base, change)
    if not (offer.only_update or _open_one(_of_branch(mirror, offer.branch))):
        rivals.look()
    # Otherwise two jobs could each look for a duplicate before either has opened one.
    with mirror.lock("publishing"):
        return _publish(mirror, offer, rivals, before_write)


def _publish(
    mirror: Mirror, offer: Offer, rivals: Rivals, before_write: Callable[[], object]
) -> Published:
    forge, repository, base = mirror.forge, mirror.repository, rivals.base
    base_head = mirror.head(base)
    parent = repository.resolve(offer.start)
    if not repository.is_ancestor(parent, base_head):
        raise Refused(
            f"The patch stands on {parent[:10]}, which is not on {base} of {forge.name}: "
            "push that commit first, or repair from that branch."
        )
    mark = marker(f"patch:{rivals.change.fingerprint}")
    earlier = _of_branch(mirror, offer.branch)
    own = _open_one(earlier)
    if not own and offer.only_update:
        return Published(state="rejected", why="The pull request is no longer open.")
    if not own and (
        stop := _already_decided(mirror, earlier, offer, mark) or _duplicate_or_full(mirror, rivals)
    ):
        return stop
    tip = mirror.pushed(offer.branch)
    if (own and own.base != base) or (tip and not is_own_work(repository, f"{base_head}..{tip}")):
        why = f"A person has worked on `{offer.branch}`, so the bot leaves it as it is."
        return Published(state="taken", why=why, pull=own)
    if not tip or tree_and_parents(repository, tip) != tree_and_parents(repository, offer.commit):
        mirror.sync_fork(base, base_head)
        before_write()
        mirror.push(offer.commit, offer.branch, expected=tip)
    if forge.api.options.dry_run:
        return Published(state="dry_run", why="This is a dry run: nothing was pushed or opened.")
    body = marked(offer.body, mark)
    before_write()
    if own is None:
        opened = _open(mirror, offer, base, body)
        # No check can cover a freeze between itself and the request, so look once more.
        known = {opened.number, *(pull.number for pull in earlier)}
        since = [pull for pull in _of_branch(mirror, offer.branch) if pull.number not in known]
        if first := next((pull for pull in since if mark in pull.body), None):
            withdraw(forge, opened, f"This repeats #{first.number}, so the bot has closed it.")
            return Published(state="duplicate", why="Another worker was quicker.", pull=first)
        return Published(state="opened", why="The pull request is open.", pull=opened)
    forge.retitle(own, offer.title, offer.draft, offer.wip_at)
    if own.body != body:
        forge.edit_pull(own, body=body)
    return Published(state="updated", why="The pull request is up to date.", pull=own)


def _of_branch(mirror: Mirror, branch: str) -> list[Pull]:
    return mirror.forge.pulls_from(mirror.push_target.full_name, branch)


def _open_one(pulls: list[Pull]) -> Pull | None:
    return next((pull for pull in pulls if pull.state == "open"), None)


def rewrite(forge: Forge, pull: Pull, text: str) -> None:
    """Give one of the bot's pull requests a new body for the same patch."""
    body = marked(text, "".join(_PATCH_MARK.findall(pull.body)[-1:]))
    if body != pull.body:
        forge.edit_pull(pull, body=body)


def withdraw(forge: Forge, pull: Pull, why: str) -> None:
    """Close one of the bot's pull requests. Its patch does not count as rejected."""
    forge.say(pull.number, "withdrawn", why)
    body = marked(_PATCH_MARK.sub("", pull.body), marker("withdrawn"))
    forge.edit_pull(pull, state="closed", body=body)


def was_withdrawn(pull: Pull) -> bool:
    """Whether the bot closed it. A person may have reopened it since."""
    return pull.body.rstrip().endswith(marker("withdrawn"))


def pull_with_patch(mirror: Mirror, branch: str, tree: str, parent: str) -> Pull | None:
    """The pull request of one of the bot's branches, in any state, that holds this very patch."""
    return _holding(mirror, _of_branch(mirror, branch), (tree, parent))


def _holding(mirror: Mirror, pulls: list[Pull], content: tuple[str, ...]) -> Pull | None:
    heads = mirror.pull_heads(pull.number for pull in pulls)
    same = {
        number
        for number, head in heads.items()
        if tree_and_parents(mirror.repository, head) == content
    }
    return next((pull for pull in pulls if pull.number in same), None)


def _already_decided(
    mirror: Mirror, earlier: list[Pull], offer: Offer, mark: str
) -> Published | None:
    """The result if a pull request with this patch was merged, or closed by a person."""
    merged = [pull for pull in earlier if pull.state == "merged"]
    if pull := _holding(mirror, merged, tree_and_parents(mirror.repository, offer.commit)):
        return Published(state="merged", why="The pull request is merged.", pull=pull)
    for pull in earlier:
        if pull.state == "closed" and mark in pull.body:
            return Published(state="rejected", why=REJECTED, pull=pull)
    return None


def _duplicate_or_full(mirror: Mirror, rivals: Rivals) -> Published | None:
    """The result if an open pull request makes the same change, or too many are open."""
    if rival := rivals.look():
        why = "An open pull request already makes this change."
        return Published(state="duplicate", why=why, pull=rival)
    return limit_reached(mirror, rivals.open_pulls)


def limit_reached(mirror: Mirror, open_pulls: list[Pull]) -> Published | None:
    """The result `full` if the bot may open no more pull requests."""
    cap, target = mirror.forge.api.options.max_open_pulls, mirror.push_target.name
    own = [p for p in open_pulls if p.head_repository == target and _PATCH_MARK.search(p.body)]
    if len(own) < cap:
        return None
    why = f"The bot's open pull requests are at their limit of {cap} (`forge.max_open_pulls`)."
    return Published(state="full", why=why)


def _open(mirror: Mirror, offer: Offer, base: str, body: str) -> Pull:
    forge, target = mirror.forge, mirror.push_target.full_name
    owner = "" if target == forge.full_name else f"{target.partition('/')[0]}:"
    head = owner + offer.branch
    try:
        return forge.create_pull(head, base, offer.title, body, offer.draft, offer.wip_at)
    except Refused:
        # An earlier request that timed out may have landed since the list was read.
        if pull := _open_one(_of_branch(mirror, offer.branch)):
            return pull
        raise
