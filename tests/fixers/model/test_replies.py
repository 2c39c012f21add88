import pytest

from fixers.model.replies import Malformed, read_reply
from fixers.source import Source

SOURCE = Source.of({"a.py": "max = 1\nx = 1\ny = 2\ny = 2\nz = 3", "hidden.py": "x = 1\n"})


def block(old, new, path="a.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "reply",
    [
        block("x = 1\n", "x = 5\n"),
        block("max = 1\nx = 1\ny = 2\n", "max = 1\nx = 5\ny = 2\n", "**`./a.py`**"),
        block("x = 1\n", "x = 5\n", "a.py\n```python") + "```\nRun `make`.",
        block("x = 1\n", "x = 5\n").replace("\n", "\r\n"),
        f"<think>\n{block('z = 3', '')}</think>\n" + block("x = 1\n", "x = 5\n"),
    ],
)
def test_an_edit_covers_only_what_changes(reply):
    (edit,) = read_reply(reply, SOURCE, {"a.py"}).edits
    assert (edit.start, edit.end, edit.text) == (8, 14, "x = 5\n")


def test_the_last_line_needs_no_line_end():
    edits = read_reply(block("z = 3\n", "z = 4\n"), SOURCE, {"a.py"}).edits
    assert SOURCE.after(edits)["a.py"].text.endswith("y = 2\nz = 4\n")


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("Change x.", "no whole"),
        (block("x = 1\n", "") + "a.py\n<<<<<<< SEARCH\nz = 3\n====", "unfinished"),
        (block("y = 2\n", ""), "occurs 2 times"),
        (block("w = 0\n", ""), "occurs 0 times"),
        (block("", "w = 0\n"), "occurs 0 times"),
        (block("x = 1\n", "", "hidden.py"), "must be one of: a.py"),
        (block("x = 1\n", "", "../a.py"), "must be one of: a.py"),
        (block("x = 1\n", "x = '[redacted]'\n"), "redacted"),
        (block("x = 1\n", "") * 2, "overlap"),
        (block("x = 1\n", "") * 9, "too long"),
    ],
)
def test_a_malformed_reply_is_explained(reply, complaint):
    with pytest.raises(Malformed, match=complaint):
        read_reply(reply, SOURCE, {"a.py"})
