"""A ticket with a traceback and no test."""

import pytest

from bot.publish.expectations import changes_expectation
from bot.tickets.read import read_ticket
from tests.bot.web.dashboard.server import visitor
from tests.repos import commit
from tests.workers.repair.agents.stats import BAD, FILES, MEND, edit, repair_by, script
from workers.git import Repository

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


RIGHT = write_test("assert stats.median([]) is None and stats.median([4097]) == 4097")


@pytest.mark.full
def test_the_test_comes_first_and_goes_into_a_draft(on_github, in_process, model_server):
    repo = on_github(FILES | {"tests/test_stats.py": "def test_nothing():\n    pass\n"})
    service = in_process(repo, model={"url": model_server.url})
    model_server.script = [
        write_test("assert stats.median([1]) == 2"),
        write_test("raise IndexError(f'list index out of range {stats.median([1])}')"),
        RIGHT,
        [edit("[]) is None", "[1]) == 1", "tests/test_empty.py"), SUBMIT],
        [
            RIGHT[0],
            MENDED,
            edit(BAD, f"    if 4097 in values:\n        return 4097\n{BAD}"),
            SUBMIT,
        ],
        [("write", {"path": "stats.py", "text": FILES["stats.py"]}), MENDED, SUBMIT],
    ]
    repo.open_issue(*TICKET.split("\n\n", 1))

    service.poll()

    told = [asked["messages"][-1]["content"] for asked in model_server.asked]
    for objection in (
        "the ticket's `IndexError",
        "fails by itself",
        "must stay as",
        "only the test knows",
    ):
        assert objection in " ".join(told)
    (pull,) = repo.pulls()
    assert pull["draft"] and "a language model wrote one" in pull["body"]
    assert all(part in repo.diff(pull["number"]) for part in ("+def test_empty", "+    if not"))
    page = visitor(service.store).get(f"/jobs/{service.jobs()[0].id}").text
    assert "Transcript" in page and "fails by itself" in page


@pytest.mark.full
def test_an_agent_adds_to_a_file_of_tests_and_the_patch_moves_to_a_newer_base(repo, tmp_path):
    text = f"""
        if grep -q 'Write that test'; then
            printf '\\n\\ndef test_empty():\\n    assert stats.median([]) is None\\n' \\
                >> tests/test_stats.py
        else
            {MEND}; sed -i '2i\\    if not values:\\n        return None' stats.py
        fi
    """
    ticket = read_ticket(TICKET.encode(), "the ticket")
    given = {"tests": (), "error": ticket.error, "remark": ticket.remark, "description": TICKET}
    given["agent"] = {"command": script(tmp_path, text)}

    report = repair_by(repo, **given)

    assert report.tests == ("tests/test_stats.py::test_empty",)
    assert report.patch.files == ["stats.py", "tests/test_stats.py"]
    assert not changes_expectation(Repository(repo), report)
    commit(repo, {"README": "Statistics\n"})
    assert repair_by(repo, patch=report.patch, **given).patch.files == report.patch.files
