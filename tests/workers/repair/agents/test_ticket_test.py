"""A ticket with a traceback and no test."""

from tests.bot.web.dashboard.server import visitor
from tests.workers.repair.agents.stats import FILES, edit

TICKET = """The median of nothing crashes

It should be None.

Traceback (most recent call last):
  File "/srv/app/stats.py", line 2, in median
    return values[len(values) // 2]
IndexError: list index out of range
"""
SUBMIT = ("submit", {})
MENDED = edit("    return", "    if not values:\n        return None\n    return")


def write_test(body):
    text = f"import stats\n\n\ndef test_empty():\n    {body}\n"
    return [("write", {"path": "tests/test_empty.py", "text": text}), SUBMIT]


RIGHT = write_test("assert stats.median([]) is None")


def test_the_test_comes_first_and_goes_into_a_draft(on_github, in_process, model_server):
    repo = on_github(FILES | {"tests/test_stats.py": "def test_nothing():\n    pass\n"})
    service = in_process(repo, model={"url": model_server.url})
    model_server.script = [
        write_test("assert stats.median([1]) == 2"),
        write_test("raise IndexError(f'list index out of range {stats.median([1])}')"),
        RIGHT,
        [edit("[]) is None", "[1]) == 1", "tests/test_empty.py"), SUBMIT],
        [RIGHT[0], MENDED, SUBMIT],
    ]
    repo.open_issue(*TICKET.split("\n\n", 1))

    service.poll()

    told = [asked["messages"][-1]["content"] for asked in model_server.asked]
    for objection in ("the ticket's `IndexError", "fails by itself", "must stay as it was"):
        assert objection in " ".join(told)
    (pull,) = repo.pulls()
    assert pull["draft"] and "a language model wrote one" in pull["body"]
    assert all(part in repo.diff(pull["number"]) for part in ("+def test_empty", "+    if not"))
    page = visitor(service.store).get(f"/jobs/{service.jobs()[0].id}").text
    assert "Transcript" in page and "fails by itself" in page
