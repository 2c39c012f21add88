"""Keeps the pull requests that remove waivers in step with the retests and the newest base."""

from bot.forge.records import Pull
from bot.publish.commits import is_own_work
from bot.publish.offer import Published
from bot.publish.publisher import withdraw
from bot.service.publishing import publish_for
from bot.service.served import Base, ServedRepository
from bot.texts.naming import branch_suffix
from bot.waivers.decisions import WaiverDecision
from bot.waivers.removal import Removal
from bot.waivers.service.records import WaiverRecords
from bot.waivers.sweep import Sweep
from workers.queue.handler import Work

_NEEDLESS = "None of these waivers can go any more: each is gone, or failed a later retest."


def offer_removals(
    served: ServedRepository, work: Work, only_redo: bool = False, branch: str | None = None
) -> dict[str | None, Published]:
    """Offer every waiver whose last retest passed, so a sweep never undoes an unmerged one.

    With `only_redo`, just the open pull requests whose files have changed on the base.
    The answers are by bug, or under None for a pull request of all.
    """
    base = served.base(branch)
    sweep = Sweep(served.repository, base.commit, base.settings)
    records = WaiverRecords(served.name, sweep, branch)
    with work.transaction() as tx:
        records.sync(tx)
        decisions = records.decisions(tx)
    pulls = own_pulls(served, _branch(sweep, None), base)
    offers = {}
    for removal in _removals(sweep, decisions):
        head = _branch(sweep, removal.bug) + branch_suffix(branch)
        _, tip = pulls.pop(head, (None, None))
        if only_redo and not (tip and _is_outdated(served, tip, base.commit)):
            continue
        offer = sweep.offer(
            removal.files, removal.write_up(), branch=head, base=base.branch, only_update=only_redo
        )
        offers[removal.bug] = publish_for(work, served, offer)
    for pull, _ in pulls.values():
        withdraw(served.forge, pull, _NEEDLESS)
    return offers


def open_under(served: ServedRepository, prefix: str) -> list[Pull]:
    """The open pull requests from the bot's branches whose names start so."""
    target, pulls = served.mirror.push_target.name, served.forge.open_pulls()
    return [p for p in pulls if p.head_repository == target and p.branch.startswith(prefix)]


def own_pulls(served: ServedRepository, prefix: str, base: Base) -> dict[str, tuple[Pull, str]]:
    """By branch: those of them into `base` that no person has changed, with their tips."""
    pulls = {pull.number: pull for pull in open_under(served, prefix) if pull.base == base.branch}
    return {
        pulls[number].branch: (pulls[number], tip)
        for number, tip in served.mirror.pull_heads(pulls).items()
        if is_own_work(served.repository, f"{base.commit}..{tip}")
    }


def _branch(sweep: Sweep, bug: str | None) -> str:
    return f"{sweep.settings.pull_request.branch_prefix}unwaive" + (f"-bug{bug}" if bug else "")


def _removals(sweep: Sweep, decisions: list[WaiverDecision]) -> list[Removal]:
    is_per_bug = sweep.settings.sweep.pull_requests == "per-bug"
    groups: dict[str | None, list[WaiverDecision]] = {}
    for decision in decisions:
        groups.setdefault(decision.waiver.bug if is_per_bug else None, []).append(decision)
    removals = (Removal(sweep, group, bug) for bug, group in groups.items())
    return [removal for removal in removals if removal.removed]


def _is_outdated(served: ServedRepository, tip: str, head: str) -> bool:
    own = served.repository.changed_paths(f"{tip}^", tip)
    return not set(own).isdisjoint(served.repository.changed_paths(f"{tip}^", head))
