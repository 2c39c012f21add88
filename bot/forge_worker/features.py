"""Lists the features, and joins their job handlers, event hooks and schedules."""

from functools import partial

import structlog

from bot.commands import feature as commands
from bot.forge.credentials import Credentials
from bot.forge.errors import Unavailable
from bot.forge_worker import catch_up
from bot.repair.service import intake, recheck
from bot.service import inbox
from bot.service.feature import ForgeHandler
from bot.service.served import Service
from bot.service.steps import Park
from bot.settings.service import ServiceSettings
from bot.triage import job as triage
from bot.triage import workflows
from bot.verify import job as verify
from bot.waivers.service import feature as waivers
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Done, Handlers, Retry, Wait, Work
from workers.queue.transaction import Transaction

log = structlog.get_logger()

FEATURES = (
    intake.FEATURE,
    recheck.FEATURE,
    catch_up.FEATURE,
    triage.FEATURE,
    workflows.FEATURE,
    waivers.FEATURE,
    commands.FEATURE,
    verify.FEATURE,
)


def handlers(settings: ServiceSettings, credentials: Credentials | None = None) -> Handlers:
    """For the forge worker alone: this reads the write token."""
    if credentials is None:
        credentials = Credentials()
    service = Service(settings, credentials)
    kinds = {kind: handler for feature in FEATURES for kind, handler in feature.handlers.items()}
    kinds[inbox.DISPATCH] = _dispatch
    return {kind: partial(_handle, handler, service) for kind, handler in kinds.items()}


def schedules(settings: ServiceSettings) -> dict[str, float]:
    if not settings.forge.repositories:
        return {}
    return {kind: gap for feature in FEATURES for kind, gap in feature.schedules(settings).items()}


def _handle(handler: ForgeHandler, service: Service, work: Work) -> Done | Wait:
    try:
        return handler(service, work)
    except Park as park:
        return park.wait
    except Unavailable as error:
        raise Retry(str(error), error.retry_after) from None


def _dispatch(service: Service, work: Work) -> Done:
    while True:
        with work.transaction() as tx:
            if not (taken := inbox.take(tx)):
                return Done()
            for arrival in taken:
                _run_hooks(service.settings, tx, arrival)


def _run_hooks(settings: ServiceSettings, tx: Transaction, arrival: inbox.Arrival) -> None:
    for hook in filter(None, (feature.hooks.get(arrival.kind) for feature in FEATURES)):
        try:
            with tx.db.begin_nested():
                hook(settings, tx, arrival)
        except STORE_ERRORS:
            raise
        except Exception:
            # One event that cannot be handled must not hold up all those behind it.
            log.exception("a hook failed", delivery=arrival.order, event_kind=arrival.kind)
