import pytest

from bot.service.orders import TicketOrder
from bot.tickets.ticket import Ticket
from bot.waivers.service.feature import TICK
from bot.waivers.service.orders import waive_job
from tests.bot.waivers.example import WAIVES, files
from tests.repos import git

TESTS = "def test_a(): assert 0\ndef test_b(): assert 0\ndef test_fine(): pass\n"
PARTIAL = 'test_a.py -k "fine" SKIP\n'


def waive(repo, service, name, bug):
    ticket = Ticket(id=bug, tests=(f"qa/e2e/test_a.py::test_{name}",))
    job = service.store.submit(waive_job(TicketOrder(repository=repo.name.lower(), ticket=ticket)))
    service.work()
    return service.store.job(job.id)


@pytest.mark.full
def test_a_second_waiver_is_made_again_when_the_first_is_merged(on_github, in_process):
    repo = on_github(files(TESTS, PARTIAL, **{".repair-bot.toml": "[sweep]\nevery_hours = 0"}))
    service = in_process(repo)
    assert waive(repo, service, "fine", "10").outcome == "not_waived"
    assert waive(repo, service, "a", "11").outcome == "waived"
    waive(repo, service, "b", "12")
    repo.merge(repo.pulls()[0]["number"])
    service.poll(TICK)
    (second,) = repo.pulls("open")
    assert git(repo.bare, "show", f"{second['head']['sha']}:{WAIVES}").splitlines()[1:] == [
        "test_a.py::test_a SKIP (bug 11)",
        "test_a.py::test_b SKIP (bug 12)",
    ]
