"""Finds out which of the waivers' bugs are closed, on the forge and in trackers."""

import re
from collections.abc import Iterable

from bot.forge.client import Forge
from bot.forge.errors import Refused
from bot.service.orders import served_repository
from bot.service.served import Service
from bot.trackers.jira import tracker_for
from workers.waivers.bugs import bug_id
from workers.waivers.waiver import Waiver


def closed_issues(forge: Forge, waivers: Iterable[Waiver]) -> set[str]:
    """Another tracker's number is not looked up: an issue may have the same."""
    own = re.compile(rf"(?:(?<![\w/])#|/{re.escape(forge.name)}/issues/)(\d+)", re.IGNORECASE)
    issues = {waiver.bug for waiver in waivers if waiver.bug in own.findall(waiver.text)}
    return {bug for bug in issues if bug and _is_closed(forge, int(bug))}


def _is_closed(forge: Forge, number: int) -> bool:
    try:
        return not forge.issue(number).is_open
    except Refused:
        return False


def closed_in_trackers(service: Service, repository: str) -> set[str]:
    forge, closed = service.settings.forge, set[str]()
    for options in service.settings.intake.trackers:
        if options.closed_url and served_repository(forge, options.repository) == repository:
            ids_only = options.fields.model_copy(update={"revision": None})
            listing = options.model_copy(update={"url": options.closed_url, "fields": ids_only})
            tracker = tracker_for(listing, service.credentials, forge)
            closed |= {bug_id(tracker.version(record)) for record in tracker.records()}
    return closed
