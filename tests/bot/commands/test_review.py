import pytest

from bot.settings.repository import parse_settings
from fixers.errors import BadInput
from fixers.source import SourceFile
from workers.verify.checks.messages import stale_messages

SHOP = """
def price(count, unit="kg"):
    assert unit in ("kg", "lb"), "the unit must be kg or lb"
    return 3 * count


def discount():
    return 0
"""
NEW_SHOP = '''
def price(count, unit="kg"):
    """In cents."""
    assert unit in ("kg", "lb", "oz"), "the unit must be kg or lb"
    if count > 100:
        # Wholesale.
        count -= 1
        return 2 * count
    return 3 * count
'''
LIST = "fast:\n- tests: [test_shop.py]\n"


def test_a_review_tells_what_changed_and_what_no_test_ran(talk_on):
    files = {"shop.py": SHOP, "waives.txt": "test_old.py SKIP (bug 1)\n", "test-db/a.yml": LIST}
    change = {
        "shop.py": NEW_SHOP,
        "waives.txt": "full:H100/test_shop.py::test_price SKIP (bug 2)\n",
        "test-db/a.yml": LIST + "- tests: [test_more.py]\n",
        "test_more.py": "def test_more(): pass\n",
    }
    talk = talk_on(files=files, change=change)
    talk.repo.push({"later.py": "x = 1\n"})
    text = talk.say("/bot review")[1]
    dev, qa = text.split("## QA Engineer Review")
    assert "`shop.py` is changed (+6 -5): changes `price`; removes `discount`." in dev
    assert "**Doubt:** `shop.py:3`: The message `the unit must be kg or lb`" in dev
    assert text.count("it names `kg` and `lb`, but not `oz`") == 1
    assert text.count("lines 6-7") == dev.count("lines 6-7") == 1
    assert "later.py" not in text
    assert "`test_more.py` is added (+1 -0): adds `test_more`." in qa
    assert "Test list `test-db/a.yml` is changed (+1 -0)." in qa
    assert "Waiver added: `test_shop.py::test_price` on H100" in qa
    assert "Waiver removed: `test_old.py`" in qa
    assert "2 passed, 0 failed" in qa
    assert "**Verdict:** needs follow-up" in qa
    assert talk.repo.statuses == []


@pytest.mark.full
def test_the_verdict_follows_the_tests(talk_on):
    settings = '[commands]\nreview_status_name = "review"\n'
    talk = talk_on(settings, change={"shop.py": "def price(count):\n    return count * 3\n"})
    text = talk.say("/bot review")[1]
    assert "- No test changes." in text
    assert "**Verdict:** sufficient" in text
    assert [(s["context"], s["state"]) for s in talk.statuses()] == [
        ("review", "pending"),
        ("review", "success"),
    ]

    talk.push({"shop.py": "def price(count):\n    return count * 4\n"})
    text = talk.say("/bot review")[1]
    assert "**FAILURE**. The verdict: insufficient." in text
    assert text.count("test_shop.py::test_price") == 1
    status = talk.statuses()[-1]
    assert (status["context"], status["state"]) == ("review", "failure")
    assert status["description"].startswith("Insufficient, with ")
    assert len(status["description"]) <= 140

    talk.push({"shop.py": "def price(count):\n    return 3 * count\n", "tax.py": "RATE = 2\n"})
    assert "No related test was run" in talk.say("/bot review")[1]


def test_a_review_cannot_set_the_status_of_a_run():
    with pytest.raises(BadInput, match="must differ from status_name"):
        parse_settings(b'[commands]\nreview_status_name = "Repair-Bot"')


@pytest.mark.parametrize(
    ("old", "new", "message", "why"),
    [
        ("m.is_fast()", "m.is_fast() or m.is_safe()", "only for fast", "but not `safe`"),
        ("m == Mode.FAST", "m in (Mode.FAST, Mode.SAFE)", "must be FAST", "but not `SAFE`"),
        ("n <= 64", "n <= 128", "at most 64 blocks", "names `64`, which"),
        ("n > 0", "n >= 0", "n must be positive", "comparison has changed"),
        ("isinstance(x, int)", "isinstance(x, (int, float))", "needs an integer", "not `float`"),
        ("mode == 'a1'", "mode in ('a1', 'b2')", "bad mode", None),
        ("m.is_tree()", "m.is_tree() or m.is_self_tree()", "needs a tree", None),
        ("n <= 64", "n <= 128", "too many blocks", None),
        ("n <= 64", "size <= 64", "at most 64 blocks", None),
    ],
)
@pytest.mark.parametrize("form", ["assert {}, {!r}", "if not ({}):\n    raise ValueError({!r})"])
def test_a_message_is_stale_if_it_tells_of_the_old_condition(form, old, new, message, why):
    files = (SourceFile("a.py", form.format(test, message).encode()) for test in (old, new))
    assert [why in found.why for found in stale_messages(*files)] == [True] * bool(why)
