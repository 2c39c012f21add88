import pytest

from workers.repair.agents.replies import calls_in


def block(old, new, path="a.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "reply",
    [
        block("x = 1\n", "x = 5\n"),
        block("x = 1\n", "x = 5\n", "**`a.py`**"),
        block("x = 1\n", "x = 5\n", "a.py\n```python") + "```\nRun `make`.",
        block("x = 1\n", "x = 5\n").replace("\n", "\r\n"),
        f"<think>\n{block('z = 3', '')}</think>\n" + block("x = 1\n", "x = 5\n"),
    ],
)
def test_blocks_are_edits_that_are_handed_in(reply):
    edit, submit = calls_in(reply)
    assert edit == ("edit", {"path": "a.py", "old": "x = 1\n", "new": "x = 5\n"})
    assert submit.name == "submit"


def test_calls_are_read_with_or_without_their_tags():
    reply = '<tool_call>{"name": "read", "arguments": {"name": 1}}</tool_call> {"name": "verify"}'
    assert calls_in(reply) == [("read", {"name": 1}), ("verify", {})]


@pytest.mark.parametrize(
    "reply",
    ["Change x.", block("x = 1\n", "") + "a.py\n<<<<<<< SEARCH\nz = 3\n====", '{"name": "read", '],
)
def test_an_unfinished_reply_calls_nothing(reply):
    assert calls_in(reply) == []
