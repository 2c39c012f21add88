import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.tickets import read
from bot.tickets.fields import ticket_from_fields
from bot.tickets.read import load_ticket, read_ticket
from fixers.errors import BadInput

TEXT = """\
# Bug 4411: the café's totals are off

GPU: H100

FAILED tests/test_cart.py::test_total[crème] - KeyError: 'crème'
"""
JUNIT = """\
<?xml version="1.0" encoding="utf-8"?>
<testsuite><testcase classname="tests.test_cart" name="test_total[crème]">
<failure message="KeyError: 'crème'">traceback</failure></testcase></testsuite>
"""
JSON = json.dumps({"id": 4411, "title": "Totals", "body": TEXT}, ensure_ascii=False, indent=2)
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("text", [TEXT, JUNIT, JSON], ids=["text", "junit", "json"])
def test_a_file_as_people_save_it_reads_as_the_clean_one(text, save):
    ticket = read_ticket(save(text))
    assert ticket == read_ticket(text.encode())
    assert ticket.tests == ("tests/test_cart.py::test_total[crème]",)
    assert ticket.error == "KeyError: 'crème'"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (b"{}", "has no title"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "is not text"),
        (bytes(range(256)) * 4, "is not text"),
        (b"\0" * 64, "is not text"),
        (b'{"title": "a",\n}', "not valid JSON: line .*comma"),
        ("{\u201ctitle\u201d: 1}".encode(), "curly quotes"),
        (b'[{"title": "a"}, {"title": "b"}]', "holds 2 tickets"),
        (b'{"a":' * 100_000, "nests too deeply"),
        (b'{"tests": ["--collect-only"]}', "is not a test"),
        (b"<testsuite><testcase", "cut short"),
        (b"<testsuite><testcase name='a'/></testsuite>", "no failed test"),
        (b"<testsuite>" + b"<a>" * 200, "nests more than"),
        (b"<?xml version='1.0'?><!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>", "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tickets_are_refused_with_the_cause(data, cause):
    with pytest.raises(BadInput, match=cause):
        read_ticket(data)


def test_valid_utf_8_is_never_taken_for_another_encoding():
    log = "\x1b[31mFAILED\x1b[0m a.py::test_b - KeyError: é #1\n"
    assert all(read_ticket(log.encode() * n).error == "KeyError: é #1" for n in (1, 9))


def test_a_log_with_a_few_stray_bytes_is_still_read():
    data = b"output: \x81\xff\0\n" + b"building\n" * 20 + b"FAILED a.py::test_b - KeyError: 1"
    assert read_ticket(data).error == "KeyError: 1"


def test_reading_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "MAX_BYTES", 2**20)
    (tmp_path / "log").write_bytes(b"a" * 2**21)
    with pytest.raises(BadInput, match="is over 1 MB"):
        load_ticket(str(tmp_path / "log"))


def test_an_issue_is_known_by_its_number():
    issue = {"id": 9, "number": 7, "url": "https://api/7", "html_url": "https://h/o/r/issues/7"}
    ticket = ticket_from_fields({"issue": issue | {"title": "test_total fails", "body": None}})
    assert (ticket.id, ticket.url, ticket.tests) == ("7", "https://h/o/r/issues/7", ("test_total",))


def test_an_id_that_was_exported_with_a_point_is_kept():
    assert read_ticket(b'{"id": 77.0}').id == "77"


def test_a_trackers_nested_rich_text_is_read():
    body = {"content": [{"content": [{"text": "tests/test_a.py::test_b fails"}]}]}
    ticket = ticket_from_fields({"id": 1, "Key": "A-2", "fields": {"Description": body}})
    assert (ticket.id, ticket.tests) == ("A-2", ("tests/test_a.py::test_b",))


@pytest.mark.parametrize("text", [f"```json\n{JSON}\n```\n", f"// exported today\n{JSON}"])
def test_json_that_was_copied_with_its_wrapping(text):
    assert read_ticket(text.encode()) == read_ticket(JSON.encode())


@pytest.mark.parametrize(
    "record",
    [
        {"how_to_see_it": "pytest a.py::test_b"},
        {"failure": {"test": "a.py::test_b"}},
        {"tests": [{"nodeid": "a.py::test_b", "outcome": "failed"}]},
    ],
)
def test_a_test_is_found_under_other_names(record):
    assert ticket_from_fields(record).tests == ("a.py::test_b",)


def test_fields_outweigh_the_text():
    fields = {"Failing Tests": "a.py::test_a[1, 2], a.py::test_b", "GPU type": "b200", "text": TEXT}
    ticket = ticket_from_fields(fields | {"target_branch": "release/2"})
    assert ticket.tests == ("a.py::test_a[1, 2]", "a.py::test_b")
    assert (ticket.id, ticket.gpu, ticket.branch) == ("4411", "B200", "release/2")


def test_a_review_comment_points_at_its_own_line():
    ticket = ticket_from_fields({"body": "Drop; see test_total.", "path": "cart.py", "line": 8})
    assert (ticket.tests, ticket.remark.path, ticket.remark.line) == ((), "cart.py", 8)


@pytest.mark.parametrize("family", ["xunit1", "xunit2"])
def test_what_pytest_really_writes(tmp_path, monkeypatch, family):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_broken.py").write_text("raise OSError('no disk')")
    (tmp_path / "tests/test_cart.py").write_text(
        "import pytest\n"
        "class TestCart:\n"
        "    @pytest.mark.parametrize('n', ['1.5 a/b'])\n"
        "    def test_total(self, n): raise KeyError(n)\n"
        "def test_fine(): pass\n"
    )
    options = ["-v", "--color=yes", "--continue-on-collection-errors", "--junitxml=junit.xml"]
    command = [sys.executable, "-m", "pytest", *options, "-o", f"junit_family={family}"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
    errors = {
        "tests/test_broken.py": "OSError: no disk",
        "tests/test_cart.py::TestCart::test_total[1.5 a/b]": "KeyError: '1.5 a/b'",
    }
    for ticket in (read_ticket(log), load_ticket(str(tmp_path / "junit.xml"))):
        assert set(ticket.tests) == set(errors)
        assert ticket.error == errors[ticket.tests[0]]


PIECES = [
    *("FAILED ", "ERROR ", "pytest ", "cd ", "E   ", "KeyError: ", "___ ", " ___", "bug ", "line "),
    *("tests/", "test_a", ".py", "::", "-", "@", "[", "]", "`", "```", '"', "'", "\\", ".", "/"),
    *("\n", " ", "12", "\x1b[0m", "{", "<testsuite>", "FAIL: test (", ")", "redundant", "é"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
VALUES = st.recursive(TEXTS | st.integers() | st.none(), st.lists, max_leaves=3)
NAMES = ["id", "title", "body", "tests", "error", "gpu", "commit", "branch", "path", "line", "url"]


@given(TEXTS | st.dictionaries(st.sampled_from(NAMES), VALUES).map(json.dumps))
def test_any_text_gives_a_ticket_or_a_clear_refusal(text):
    try:
        ticket = read_ticket(text.encode())
    except BadInput as error:
        assert "\n" not in str(error)
    else:
        assert not any(test.startswith(("-", "@")) for test in ticket.tests)
        assert bool(ticket.tests) != bool(ticket.remark)
        assert ticket.model_validate_json(ticket.model_dump_json()) == ticket
