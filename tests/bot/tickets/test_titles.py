import pytest

from bot.tickets.prose import ticket_from_text

LOG = "=== test session starts ===\nFAILED tests/test_a.py::test_b - KeyError: 1\n"


@pytest.mark.parametrize(
    "start",
    [
        "2026-01-02T03:04:05.6Z ##[group]Run actions/checkout@v5\n2026-01-02T03:04:05.7Z with:\n",
        "Started by timer\nRunning as SYSTEM\n",
        "",
    ],
)
def test_a_log_is_titled_by_its_failure(start):
    assert ticket_from_text(start + LOG).title == "tests/test_a.py::test_b fails"


@pytest.mark.parametrize("start", ["Keys fail\n\n", "# Keys fail\n", "Title: Keys fail\nOn A100\n"])
def test_a_title_above_a_log_is_kept(start):
    assert ticket_from_text(start + LOG).title == "Keys fail"
