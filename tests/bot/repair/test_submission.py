import sys

from bot.local.checkout import Checkout
from bot.repair.local.job import checkout_job
from bot.service.orders import PinnedPull, TicketOrder, ticket_job
from bot.tickets.ticket import Ticket
from tests.forges.bugs import FILES
from tests.repos import git
from workers.queue.job import FORGE_QUEUE
from workers.repair.report import RepairRequest

TICKET = Ticket(tests=("test_library.py::test_maps[0]",))


def first_request(service, job):
    service.store.submit(job)
    service.work([FORGE_QUEUE])
    [step] = service.jobs("repair")
    return RepairRequest.model_validate(step.request)


def test_submit_in_a_served_clone_starts_from_the_forge_and_keeps_its_options(
    on_github, in_process
):
    repo = on_github(FILES)
    service, checkout = in_process(repo), Checkout.open(repo.path, sys.executable, budget=77)
    newest = repo.push({"README": "Newer than the checkout was\n"})
    request = first_request(service, checkout_job(service.settings, TICKET, checkout))
    assert (request.project.repo, request.commit) == (repo.clone_url, newest)
    assert (request.project.python, request.options.budget) == (sys.executable, 77)

    git(repo.path, "remote", "remove", "origin")
    assert checkout_job(service.settings, TICKET, checkout).kind == "fix"


def test_a_pull_request_is_repaired_at_the_commit_asked_for_with_its_bases_settings(
    on_github, in_process
):
    repo = on_github(FILES)
    pull = repo.open_pull("mine", {".repair-bot.toml": "[runner]\nnetwork = true\n"})
    pinned = PinnedPull(number=pull["number"], commit=repo.head("mine"))
    repo.push({"README": "Pushed after the command\n"}, branch="mine")
    order = TicketOrder(repository=repo.name.lower(), ticket=TICKET, pull=pinned)
    request = first_request(in_process(repo), ticket_job(order))
    assert (request.commit, request.project.options.network) == (pinned.commit, False)
