"""The job for a patch that is posted to the API. Its result is an `Evidence`."""

from pathlib import Path

from bot.repair.local.job import FIX
from bot.service.feature import Feature
from bot.service.orders import served_repository
from bot.service.served import Service
from bot.service.steps import result_of, wait_for
from bot.settings.repository import read_settings
from bot.settings.service import ServiceSettings
from bot.verify.order import VerifyOrder
from fixers.errors import BadInput
from fixers.frozen import Frozen
from workers.git import Repository
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.kinds import VERIFY_POSTED, verify_job
from workers.queue.listing import newest
from workers.queue.store import Store
from workers.queue.tables import jobs
from workers.runner.trial import Project
from workers.verify.evidence import Evidence, VerifyRequest


class PostedPatch(Frozen):
    repository: str
    order: VerifyOrder
    diff: bytes


def posted_job(settings: ServiceSettings, store: Store, order: VerifyOrder, diff: bytes) -> NewJob:
    if not diff.strip():
        raise BadInput("The request holds no patch: send the output of `git diff` as its body.")
    if not settings.forge.repositories:
        return _checkout_job(store, order, diff)
    name = served_repository(settings.forge, order.repository)
    request = PostedPatch(repository=name, order=order, diff=diff).model_dump(mode="json")
    return NewJob(kind=VERIFY_POSTED, request=request, title=order.title, subject=name, asked=True)


def handle_posted(service: Service, work: Work) -> Done:
    """The forge worker knows the repository's address and settings; a runner does the rest."""
    if not (children := work.children()):
        request = _served_request(service, PostedPatch.model_validate(work.job.request))
        wait_for(new=[verify_job(request, title=work.job.title)])
    evidence = result_of(children[0], Evidence)
    return Done(evidence.model_dump(mode="json"), evidence.verdict.value)


def _served_request(service: Service, posted: PostedPatch) -> VerifyRequest:
    served, order = service.served(posted.repository), posted.order
    # Settings come from a branch: the base may be any commit, even one from a stranger's fork.
    branch = served.base(order.branch)
    base = order.base or branch.commit
    if not served.mirror.fetch_commit(base):
        raise _unknown_base(served.name, base)
    repo = served.forge.clone_url
    return order.request(posted.diff, served.repository, base, branch.settings, repo=repo)


def _checkout_job(store: Store, order: VerifyOrder, diff: bytes) -> NewJob:
    """With no forge: a checkout that a repair was queued for, named by its folder."""
    name = (order.repository or "").rpartition("/")[2]
    with store.reading() as reader:
        if not (known := newest(reader, jobs.c.kind == FIX, jobs.c.subject == name, limit=1)):
            raise BadInput(
                f"The server knows no repository {name!r}: serve it, or name the folder of a "
                "checkout that `repair-bot submit` has been run in there."
            )
        project = Project.model_validate(reader.job(known[0].id).request["project"])
    repository = Repository.around(Path(project.repo))
    tip = repository.resolve(f"refs/heads/{order.branch}" if order.branch else "HEAD")
    try:
        base = repository.resolve(order.base or tip)
    except BadInput:
        raise _unknown_base(name, order.base or tip) from None
    settings = read_settings(repository, tip)
    request = order.request(
        diff, repository, base, settings, repo=project.repo, python=project.python
    )
    return verify_job(request, title=order.title, subject=name, asked=True)


def _unknown_base(repository: str, base: str) -> BadInput:
    return BadInput(
        f"The server cannot fetch commit {base[:12]} of {repository}: push it, or name a base "
        "that is pushed, as in `--base origin/main`."
    )


FEATURE = Feature(handlers={VERIFY_POSTED: handle_posted})
