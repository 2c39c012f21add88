"""Keeps the pull requests that remove waivers in step with the ledger and the newest base."""

from bot.commits import is_own_work
from bot.forge.records import Pull
from bot.publish.offer import Offer, Published
from bot.publish.publisher import publish, withdraw
from bot.service.site import Site
from bot.waivers.removal import Removal
from bot.waivers.rulings import Ruling
from bot.waivers.service.ledger import Ledger
from bot.waivers.sweep import Sweep
from workers.queue.handler import Work

_NEEDLESS = "None of these waivers can go any more: each is gone, or failed a later retest."


def offer_removals(site: Site, work: Work, only_redo: bool = False) -> dict[str | None, Published]:
    """Offer every waiver whose last retest passed, so a sweep never undoes an unmerged one.

    With `only_redo`, just the open pull requests whose files have changed on the base.
    The answers are by bug, or under None for a pull request of all.
    """
    base = site.base()
    sweep = Sweep(site.repository, base.commit, base.settings)
    ledger = Ledger(site.name, sweep)
    with work.transaction() as tx:
        ledger.take_stock(tx)
        rulings = ledger.rulings(tx)
    pulls = own_pulls(site, _branch(sweep, None), base.commit)
    offers = {}
    for removal in _removals(sweep, rulings):
        branch = _branch(sweep, removal.bug)
        _, tip = pulls.pop(branch, (None, None))
        if only_redo and not (tip and _is_outdated(site, tip, base.commit)):
            continue
        text = removal.write_up()
        offer = Offer(
            branch=branch,
            base=base.branch,
            commit=sweep.commit_of(removal.files, text.commit_message),
            title=text.title,
            body=text.body,
            only_update=only_redo,
        )
        offers[removal.bug] = publish(site.mirror, offer)
    for pull, _ in pulls.values():
        withdraw(site.forge, pull, _NEEDLESS)
    return offers


def own_pulls(site: Site, prefix: str, head: str) -> dict[str, tuple[Pull, str]]:
    """By branch: the open pull requests with such a branch that no person has changed, and tips."""
    target = site.mirror.push_target.name
    pulls = {
        pull.number: pull
        for pull in site.forge.open_pulls()
        if pull.head_repository == target and pull.branch.startswith(prefix)
    }
    return {
        pulls[number].branch: (pulls[number], tip)
        for number, tip in site.mirror.pull_heads(pulls).items()
        if is_own_work(site.repository, f"{head}..{tip}")
    }


def _branch(sweep: Sweep, bug: str | None) -> str:
    return f"{sweep.settings.pull_request.branch_prefix}unwaive" + (f"-bug{bug}" if bug else "")


def _removals(sweep: Sweep, rulings: list[Ruling]) -> list[Removal]:
    is_per_bug = sweep.settings.sweep.pull_requests == "per-bug"
    groups: dict[str | None, list[Ruling]] = {}
    for ruling in rulings:
        groups.setdefault(ruling.waiver.bug if is_per_bug else None, []).append(ruling)
    removals = (Removal(sweep, group, bug) for bug, group in groups.items())
    return [removal for removal in removals if removal.removed]


def _is_outdated(site: Site, tip: str, head: str) -> bool:
    own = site.repository.changed_paths(f"{tip}^", tip)
    return not set(own).isdisjoint(site.repository.changed_paths(f"{tip}^", head))
