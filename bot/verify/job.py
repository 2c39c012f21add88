"""The job for a patch that is posted to the API. Its result is that of the runner's job."""

from typing import Any

from bot.local.checkout import Checkout
from bot.repair.local.submitted import submitted_checkout
from bot.service.feature import Feature
from bot.service.orders import served_repository
from bot.service.served import Service
from bot.service.steps import finished, wait_for
from bot.settings.service import ServiceSettings
from bot.verify.order import VerifyOrder
from bot.verify.tool_order import ToolOrder
from fixers.errors import BadInput
from fixers.frozen import Frozen
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.kinds import VERIFY_POSTED, repair_job, run_tests_job, verify_job
from workers.queue.store import Store
from workers.runner.trial import RunRequest
from workers.verify.evidence import VerifyRequest

TOOL_POSTED = "tool_posted"


class PostedPatch(Frozen):
    repository: str
    order: VerifyOrder | ToolOrder
    diff: bytes


def posted_job(settings: ServiceSettings, store: Store, order: VerifyOrder, diff: bytes) -> NewJob:
    is_for_a_tool = isinstance(order, ToolOrder)
    if not (diff.strip() or is_for_a_tool):
        raise BadInput("The request holds no patch: send the output of `git diff` as its body.")
    if not settings.forge.repositories:
        folder = (order.repository or "").rpartition("/")[2]
        with store.reading() as reader:
            checkout = submitted_checkout(reader, folder, order.branch)
        return checkout_verify_job(checkout, order, diff)
    name = served_repository(settings.forge, order.repository)
    request = PostedPatch(repository=name, order=order, diff=diff).model_dump(mode="json")
    kind = TOOL_POSTED if is_for_a_tool else VERIFY_POSTED
    return NewJob(kind=kind, request=request, title=order.title, subject=name, asked=True)


def handle_posted(service: Service, work: Work) -> Done:
    """The forge worker knows the repository's address and settings; a runner does the rest."""
    if not (children := work.children()):
        posted = PostedPatch.model_validate(work.job.request)
        wait_for(new=[_runner_job(posted.order, _served_request(service, posted))])
    child = finished(children[0])
    return Done(child.result, child.outcome, is_draft=child.is_draft)


def _runner_job(order: VerifyOrder, request: VerifyRequest, **fields: Any) -> NewJob:
    if not isinstance(order, ToolOrder):
        return verify_job(request, title=order.title, **fields)
    if isinstance(converted := order.converted(request), RunRequest):
        return run_tests_job(converted, title=order.title, **fields)
    return repair_job(converted, title=order.title, without_runner="wait", **fields)


def _served_request(service: Service, posted: PostedPatch) -> VerifyRequest:
    served, order = service.served(posted.repository), posted.order
    # Settings come from a branch: the base may be any commit, even one from a stranger's fork.
    branch = served.base(order.branch)
    base = order.base or branch.commit
    if not served.mirror.fetch_commit(base):
        raise _unknown_base(served.name, base)
    repo = served.forge.clone_url
    return order.request(posted.diff, served.repository, base, branch.settings, repo=repo)


def checkout_verify_job(checkout: Checkout, order: VerifyOrder, diff: bytes) -> NewJob:
    repository, name = checkout.repository, checkout.repository.path.name
    try:
        base = repository.resolve(order.base or checkout.head)
    except BadInput:
        raise _unknown_base(name, order.base or checkout.head) from None
    request = order.request(
        diff, repository, base, checkout.settings, repo=str(repository.path), python=checkout.python
    )
    return _runner_job(order, request, subject=name, asked=True)


def _unknown_base(repository: str, base: str) -> BadInput:
    return BadInput(
        f"The server cannot fetch commit {base[:12]} of {repository}: push it, or name a base "
        "that is pushed, as in `--base origin/main`."
    )


FEATURE = Feature(handlers={VERIFY_POSTED: handle_posted, TOOL_POSTED: handle_posted})
